/*
 * Each place where a launch calls the kernel fails once. The command runs fully confined or not at all, nothing hangs,
 * and no secret leaks. tests/faults does the same for every single call, and with SIGKILL.
 */
#include "e2e/witness.h"

#include <errno.h>
#include <sys/syscall.h>

/* The tests share what has been tried, so each pays only for the places that are new to its kind of launch. */
static struct injector in_stile = {.fault = EIO};

static void sweep(enum launch_kind kind, struct injector *injector)
{
    struct witness witness = witness_prepare(kind);
    witness_sweep(&witness, injector);
}

TEST(a_low_tier_launch_fails_closed)
{
    sweep(LAUNCH_LOW, &in_stile);
}

TEST(the_launch_of_a_pinned_script_fails_closed)
{
    sweep(LAUNCH_SCRIPT, &in_stile);
}

USER_TEST(the_launch_of_a_pinned_binary_fails_closed)
{
    sweep(LAUNCH_BINARY, &in_stile);
}

USER_TEST(a_launch_in_a_namespace_fails_closed)
{
    sweep(LAUNCH_NAMESPACE, &in_stile);
}

ROOT_TEST(a_launch_as_another_user_fails_closed)
{
    sweep(LAUNCH_AS_USER, &in_stile);
}

ROOT_TEST(a_launch_under_explain_fails_closed)
{
    sweep(LAUNCH_EXPLAINED, &in_stile);
}

ROOT_TEST(the_supervisors_child_fails_closed)
{
    sweep(LAUNCH_SCRIPT, &(struct injector){.fault = EIO, .victim = {{1}}});
}

USER_TEST(the_child_that_fetches_a_secret_fails_closed)
{
    sweep(LAUNCH_BINARY, &(struct injector){.fault = EIO, .victim = {{1}}});
}

/* A check that cannot be made must never count as passed. The error is one that stile could take for an answer. */
static void assert_stays_refused(const struct witness *witness, int status, int error)
{
    struct injector injector = {.fault = error};
    struct result result;
    do {
        result = run_with_next_fault(&injector, witness->words);
        if (witness_judge(witness, result))
            fail_test("a launch that should be refused ran\n%s", describe(result));
    } while (injector.struck != NULL);
    assert_refused(result, status, "has changed");
}

ROOT_TEST(no_fault_lets_a_changed_script_run)
{
    struct witness witness = witness_prepare(LAUNCH_SCRIPT);
    assert_status(run("echo '# changed' >>deploy.sh"), 0);
    assert_stays_refused(&witness, 126, EACCES);
}

USER_TEST(no_fault_lets_a_changed_policy_run)
{
    struct witness witness = witness_prepare(LAUNCH_LOW);
    assert_status(run("echo '# changed' >>stile.policy"), 0);
    assert_stays_refused(&witness, 125, ENOENT);
}

TEST(where_openat2_is_refused_the_message_names_it_unless_landlock_is_missing_too)
{
    static const char *const subcommands[] = {"-- probe write ran", "check", "trust"};
    const char *as_systemd = "strace -f -qq -o $SCRATCH/trace -e inject=openat2:error=ENOSYS";
    need_program("strace");
    fence("");
    for (size_t i = 0; i < LENGTH_OF(subcommands); i++) {
        assert_err_has(assert_status(run("%s stile %s", as_systemd, subcommands[i]), 125), "RestrictSUIDSGID=yes");
        assert_err_has(assert_status(run("probe without_call %d $BIN/stile %s", SYS_openat2, subcommands[i]), 125),
                       "openat2 is refused here");
    }
    assert_refused(run("%s -e inject=landlock_create_ruleset:error=ENOSYS stile %s", as_systemd, subcommands[0]), 125,
                   "gVisor lacks it");
    assert_absent("ran");
}

TEST(nothing_runs_where_landlock_is_missing_or_forbidden)
{
    fence("");
    const char *line = "probe without_call %d $BIN/stile -- probe write ran";
    assert_err_has(assert_status(run(line, SYS_landlock_create_ruleset), 125), "Landlock is not available");
    assert_absent("ran");
    assert_probe(run(line, SYS_acct), "ok");
}
