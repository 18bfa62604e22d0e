/* Runs in a guest whose Yama lets no ordinary process read another's memory. */
#include "e2e/promise.h"

TEST(a_gate_is_refused_with_the_cause_and_the_nearest_line)
{
    assert_file("/proc/sys/kernel/yama/ptrace_scope", "2\n");
    fence("connect = www.example.com");
    assert_err_has(assert_refused(confined("write ran"), 125, "ptrace_scope"), "connect = 443");
    assert_absent("ran");
    fence("connect = 443");
    assert_probe(confined("write ran"), "ok");
}
