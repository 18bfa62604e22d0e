#include "support/harness.h"

#include <sys/syscall.h>

int landlock_abi(void)
{
    enum { QUERY_VERSION = 1 };
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, QUERY_VERSION);
    return version > 0 ? (int)version : 0;
}

void need_abi(int abi)
{
    if (landlock_abi() >= abi)
        return;
    print_message("skipped: needs Landlock ABI %d\n", abi);
    skip();
}

bool namespaces_work(void)
{
    return run("probe mount_in_namespace $OUTSIDE").status == 0;
}

bool stile_is_instrumented(void)
{
    return run("grep -q -e __asan_init -e GCOV_PREFIX $BIN/stile").status == 0;
}

void need_program(const char *name)
{
    skip_unless(run("command -v %s", name).status == 0, name);
}
