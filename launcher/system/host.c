#include "launcher/system/host.h"

#include "launcher/system/file.h"
#include "launcher/system/resolve.h"
#include "launcher/system/user.h"
#include "policy/plan/plan.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static struct sigaction caller_child_action, caller_size_action;

/* PID 1 ignores a signal that it has no handler for, and would sit out `podman stop` while it waits for a secret. */
static void leave_as_init(int number)
{
    _exit(128 + number);
}

/* A closed standard stream must not become one of stile's files. These stand-ins refuse I/O and close at exec. */
static bool occupy_standard_streams(void)
{
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && path_open("/", O_PATH) != stream)
            return false;
    return true;
}

bool host_start(struct host *host, struct arena *arena, char **arguments, struct error *err)
{
    char directory[PATH_MAX];
    *host = (struct host){.arena = arena, .arguments = arguments, .environment = environ, .uid = geteuid()};
    if (!occupy_standard_streams())
        return FAIL(err, "cannot check the standard streams: %m");
    if (getuid() != host->uid)
        return FAIL(err, "the real and effective user differ; stile must not be set-user-ID");
    /* Children must be waited for, and a file size limit must be an error that can be cleaned up after. */
    if (sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &caller_child_action) != 0
        || sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &caller_size_action) != 0
        || (getpid() == 1 && (signal(SIGTERM, leave_as_init) == SIG_ERR || signal(SIGINT, leave_as_init) == SIG_ERR)))
        return FAIL(err, "cannot set up signals: %m");
    if (getcwd(directory, sizeof directory))
        host->directory = arena_copy(arena, directory, strlen(directory));
    const char *home = host_variable(host, "HOME");
    home = home && *home == '/' ? home : user_home(arena, host->uid);
    host->home = home && *home == '/' ? path_normalize(arena, "/", home) : NULL;
    return true;
}

bool host_restore_signals(void)
{
    return sigaction(SIGCHLD, &caller_child_action, NULL) == 0 && sigaction(SIGXFSZ, &caller_size_action, NULL) == 0;
}

bool host_forbid_dumps(struct error *err)
{
    return prctl(PR_SET_DUMPABLE, 0) == 0 || FAIL(err, "cannot turn core dumps off: %m");
}

const char *host_variable(const struct host *host, const char *name)
{
    const char *value = environment_get(host->environment, name, strlen(name));
    return value && *value ? value : NULL;
}

const char *host_base(const struct host *host, const char *variable, const char *in_home)
{
    const char *value = host_variable(host, variable);
    if (value && *value == '/')
        return path_normalize(host->arena, "/", value);
    return host->home && in_home ? path_join(host->arena, host->home, in_home) : NULL;
}

bool host_path(const struct host *host, const char *path, const char **absolute, struct error *err)
{
    if (*path != '/' && !host->directory)
        return FAIL(err, "cannot find %s: the working directory no longer exists", path);
    *absolute = path_join(host->arena, host->directory, path);
    return true;
}

const struct resolved_path *host_binary(const struct host *host)
{
    /* The path that exec was given also shows the links on the way, and costs less than a first look into /proc. */
    const char *path = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    /* Where stile is a script's interpreter, that path is the script's and follows the words of the #! line. */
    char *const *words = host->arguments;
    if (path && words[0] && (text_equal(path, words[0]) || (words[1] && text_equal(path, words[1]))))
        path = *program_invocation_name == '/' ? program_invocation_name : NULL;
    if (!path || text_starts(path, "/dev/fd/") || (*path != '/' && !host->directory))
        path = path_read_link(host->arena, "/proc/self/exe");
    return path ? resolve_path(host->arena, path_join(host->arena, host->directory, path)) : NULL;
}

/* For dlopen, which stile never calls, a static glibc looks into /proc before main. This stands in for that look. */
const char *skip_origin(void) __asm__("_dl_get_origin") __attribute__((weak));
const char *skip_origin(void)
{
    return "/";
}

void host_say(struct arena *arena, const char *text)
{
    const char *line = arena_format(arena, "stile: %s\n", text_visible(arena, text));
    (void)fflush(stdout);
    (void)!file_write(STDERR_FILENO, (struct bytes){line, strlen(line)});
}

void host_print_line(struct arena *arena, const char *line)
{
    (void)puts(text_visible(arena, line));
}

long long host_milliseconds(void)
{
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

bool host_random_name(char *name, size_t length)
{
    if (getrandom(name, length, GRND_INSECURE) != (ssize_t)length) /* Never blocks, even early in a boot. */
        return false;
    for (size_t i = 0; i < length; i++)
        name[i] = "0123456789abcdef"[name[i] & 15];
    name[length] = '\0';
    return true;
}
