/*
 * The main function of every end-to-end program. It stays as the keeper, with the caller's rights: it copies what the
 * tests need to a stage under /tmp, adopts their orphans, and clears up even if they crash. Its child runs the tests.
 */
#include "support/harness.h"

#include <err.h>
#include <errno.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { EXIT_SKIPPED = 77, ORDINARY_ID = 54321, MAX_SOURCES = 8 };

static const char *sources[MAX_SOURCES];
static size_t source_count;
static char stage[] = "/tmp/st.XXXXXX";
static pid_t keeper;
static bool keep_files;

void harness_need_source(const char *folder)
{
    if (source_count == MAX_SOURCES)
        abort();
    sources[source_count++] = folder;
}

static const char *setting(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value != NULL && *value != '\0' ? value : fallback;
}

/* Runs a shell line with the stage in $1 and `argument` in $2. */
static bool on_stage(const char *line, const char *argument)
{
    pid_t child = fork();
    if (child == 0) {
        execl("/bin/sh", "sh", "-ec", line, "sh", stage, argument, NULL);
        _exit(127);
    }
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool set_stage(uid_t uid, gid_t gid)
{
    bool done = on_stage("mkdir $1/bin $1/source; cp \"$2\"/* $1/bin", setting("STILE_TEST_TOOLS", DEFAULT_TOOLS))
                && on_stage("cp \"$2\" $1/bin/stile", setting("STILE_TEST_BINARY", DEFAULT_BINARY));
    for (size_t i = 0; done && i < source_count; i++)
        done = on_stage("cp -R \"$2\" $1/source", text("%s/%s", STILE_SOURCE_DIR, sources[i]));
    return done && on_stage("chmod -R u+w,go-w,a+rX $1; chown -R $2 $1", text("%u:%u", uid, gid));
}

static void become(uid_t uid, gid_t gid)
{
    if (uid == geteuid())
        return;
    /* A change of user makes a process undumpable, which no login leaves it. */
    if (setgroups(0, NULL) != 0 || setgid(gid) != 0 || setuid(uid) != 0 || prctl(PR_SET_DUMPABLE, 1) != 0)
        err(EXIT_FAILURE, "cannot become uid %u", uid);
}

static void after_each(void)
{
    end_children_of(getpid());
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    end_children_of(keeper);
    close_range(STDERR_FILENO + 1, ~0U, 0);
    scratch_leave(keep_files);
}

static int run_as(uid_t uid, gid_t gid, const char *pattern)
{
    become(uid, gid);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close_range(STDERR_FILENO + 1, ~0U, 0);
    signal(SIGINT, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    scratch_prepare(stage, setting("STILE_TEST_COVERAGE", ""));
    return test_run_all(pattern, scratch_enter, after_each);
}

static int keep(pid_t tests)
{
    int status = 0;
    pid_t ended = 0;
    while (ended != tests && (ended >= 0 || errno == EINTR))
        ended = wait(&status);
    return ended == tests && WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    bool as_root = argc > 1 && strcmp(argv[1], "--as-root") == 0;
    bool as_user = argc > 1 && strcmp(argv[1], "--as-user") == 0;
    const char *pattern = argv[as_root || as_user ? 2 : 1];

    if (as_root && geteuid() != 0) {
        puts("skipped: needs root");
        return test_skips_are_failures() ? EXIT_FAILURE : EXIT_SKIPPED;
    }
    bool switches = as_user && geteuid() == 0;
    uid_t uid = switches ? ORDINARY_ID : geteuid();
    gid_t gid = switches ? ORDINARY_ID : getegid();

    keeper = getpid();
    scratch.isolated = getenv("STILE_TEST_ISOLATE") != NULL;
    keep_files = getenv("STILE_TEST_KEEP") != NULL;
    if (mkdtemp(stage) == NULL || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        err(EXIT_FAILURE, "cannot make %s", stage);
    /* Ctrl-C ends the tests, and the keeper lives to clear up. */
    signal(SIGINT, SIG_IGN);

    pid_t tests = set_stage(uid, gid) ? fork() : -1;
    if (tests == 0)
        exit(run_as(uid, gid, pattern));
    int status = tests > 0 ? keep(tests) : EXIT_FAILURE;

    end_children_of(keeper);
    if (keep_files)
        printf("kept %s\n", stage);
    else
        remove_tree(stage);
    return status;
}
