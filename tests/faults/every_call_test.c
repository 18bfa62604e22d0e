/*
 * Every system call of a first launch fails in turn, and the process is killed at every one. Each time the command
 * runs fully confined or not at all, nothing hangs, no secret leaks, and the next launch works and clears up.
 * To halve the cost, a kind of launch meets the errors as one identity and the kills as the other.
 */
#include "e2e/witness.h"

#include <errno.h>

static void sweep(enum launch_kind kind, int child, bool root_gets_errors)
{
    struct witness witness = witness_prepare(kind);
    int fault = root_gets_errors == (geteuid() == 0) ? EIO : FAULT_KILL;
    witness_sweep(&witness, &(struct injector){.fault = fault, .child = child, .exhaustive = true});
}

TEST(a_low_tier_launch_is_safe_to_break_at_every_call)
{
    sweep(LAUNCH_LOW, 0, true);
}

TEST(a_high_tier_launch_is_safe_to_break_at_every_call)
{
    sweep(LAUNCH_SCRIPT, 0, false);
}

TEST(the_supervisors_child_is_safe_to_break_at_every_call)
{
    sweep(LAUNCH_SCRIPT, 1, false);
}

TEST(a_launch_in_a_namespace_is_safe_to_break_at_every_call)
{
    sweep(LAUNCH_NAMESPACE, 0, true);
}
