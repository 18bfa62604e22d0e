#include "e2e/gate.h"

#include <glob.h>

void start_two_hosts(void)
{
    rig_start();
    rig_name("www.example.com", "203.0.113.7 2001:db8::7");
    rig_name("other.example.net", "203.0.113.9 2001:db8::9");
    rig_echo(REMOTE_MACHINE, 22);
    rig_echo(REMOTE_MACHINE, 443);
}

static void expect_arrivals(const char *expected, struct result result, const char *file, int line)
{
    const char *arrivals = rig_arrivals();
    if (strcmp(arrivals, expected) != 0)
        fail_test_at(file, line, "expected to arrive:\n%sarrived:\n%s%s", expected, arrivals, describe(result));
}

struct result check_arrives(const char *action, const char *arrivals, const char *file, int line)
{
    struct result result = check_probe(run("exec stile -- probe %s", action), "ok", file, line);
    expect_arrivals(arrivals, result, file, line);
    return result;
}

struct result check_stopped(const char *action, const char *file, int line)
{
    struct result result = run("exec stile -- probe %s", action);
    /* EAGAIN, which would mean that the probe gave up waiting, is not among these. */
    check_probe(result, "ENOENT|ENODATA|EACCES|EPERM|ECONNREFUSED|ECONNRESET|EPIPE|ENETUNREACH|EHOSTUNREACH", file,
                line);
    expect_arrivals("", result, file, line);
    struct result control = check_probe(run("exec probe %s", action), "ok", file, line);
    if (count_of("\n", rig_arrivals()) != 1)
        fail_test_at(file, line, "expected one connection to arrive\n%s", describe(control));
    return result;
}

int number_after(const char *label, const char *output)
{
    const char *found = strstr(output, label);
    if (found == NULL)
        fail_test("expected \"%s\" in:\n%s", label, output);
    return (int)strtol(found + strlen(label), NULL, 10);
}

size_t count_of(const char *part, const char *whole)
{
    size_t count = 0;
    for (; (whole = strstr(whole, part)) != NULL; whole += strlen(part))
        count++;
    return count;
}

/* "" for a process that has gone. */
static const char *status_of(pid_t pid)
{
    static char status[4096];
    int fd = open(text("/proc/%d/status", pid), O_RDONLY | O_CLOEXEC);
    ssize_t size = read(fd, status, sizeof status - 1);
    close(fd);
    status[size > 0 ? size : 0] = '\0';
    return status;
}

/* The harness's keeper, which is this process's parent, adopts every orphan. */
static bool is_ours(pid_t pid)
{
    while (pid > 1 && pid != getppid()) {
        const char *status = status_of(pid);
        pid = *status != '\0' ? number_after("PPid:", status) : 0;
    }
    return pid == getppid();
}

size_t find_stiles(pid_t found[MAX_STILES])
{
    glob_t processes;
    size_t count = 0;
    assert_int_equal(glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &processes), 0);
    for (size_t i = 0; i < processes.gl_pathc && count < MAX_STILES; i++) {
        pid_t pid = number_after("/proc/", processes.gl_pathv[i]);
        if (strncmp(status_of(pid), "Name:\tstile", strlen("Name:\tstile")) == 0 && is_running(pid) && is_ours(pid))
            found[count++] = pid;
    }
    globfree(&processes);
    return count;
}

void await_no_stile(void)
{
    pid_t stiles[MAX_STILES];
    while (find_stiles(stiles) > 0)
        await_end(stiles[0]);
}

long memory_of_stiles(void)
{
    pid_t stiles[MAX_STILES];
    long total = 0;
    for (size_t count = find_stiles(stiles); count > 0; count--) {
        const char *status = status_of(stiles[count - 1]);
        total += number_after("RssAnon:", status) + number_after("RssShmem:", status);
    }
    assert_true(total > 0);
    return total;
}
