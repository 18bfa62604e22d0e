/* Shared by the tests of real tools. */
#ifndef TESTS_TOOLCHAINS_WORK_H
#define TESTS_TOOLCHAINS_WORK_H

#include "support/harness.h"

/* Runs `stile init`, which must choose exactly these profiles. */
static inline void init_with(const char *profiles)
{
    assert_out_has(assert_status(run("stile init"), 0), text("profiles: %s\n", profiles));
}

/* Runs shell lines inside the fence. Each must succeed. */
static inline struct result work(const char *lines)
{
    return assert_status(run_words("stile", "-c", text("set -e; %s", lines)), 0);
}

#endif
