/* For the tests of `stile fs`. */
#ifndef TESTS_E2E_FS_H
#define TESTS_E2E_FS_H

#include "support/harness.h"

/* `stile fs WORDS`, with "new\n" on its input. */
#define run_fs(words, ...) run("echo new | stile fs " words, ##__VA_ARGS__)

/* The project holds the policy and exactly these paths, sorted and separated by blanks. */
#define assert_tree(paths) \
    assert_prints(run("find * .[!.]* ! -name stile.policy 2>/dev/null | sort | xargs"), text("%s\n", paths))

#endif
