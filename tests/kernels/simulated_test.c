/* The ABIs that no guest has. strace answers stile's question about the version, and this kernel enforces the rest. */
#include "kernels/truth.h"
#include "support/harness.h"

enum { ABI_NEWEST = 11, ABI_OF_THE_FUTURE = 99 };

static const char *stile_at(int abi)
{
    need_program("strace");
    return text("strace -o /dev/null -e trace=landlock_create_ruleset "
                "-e inject=landlock_create_ruleset:retval=%d:when=1 stile",
                abi);
}

USER_TEST(check_tells_the_truth_at_each_older_abi)
{
    skip_unless(landlock_abi() > 1, "a Landlock ABI above 1");
    for (int abi = 1; abi < landlock_abi(); abi++)
        assert_check_tells_the_truth(stile_at(abi), abi);
}

ROOT_TEST(a_line_is_enforced_or_refused_at_each_older_abi)
{
    skip_unless(landlock_abi() > 1, "a Landlock ABI above 1");
    for (int abi = 1; abi < landlock_abi(); abi++)
        assert_lines_are_enforced_or_refused(stile_at(abi), abi);
}

/* The rights in the ruleset that a launch asks the kernel for. */
static const char *handled_at(int abi)
{
    const char *line =
        "strace -o $SCRATCH/trace -X raw -e trace=landlock_create_ruleset -e inject=%s stile -- probe pid";
    assert_probe(run(line, text("landlock_create_ruleset:retval=%d:when=1", abi)), "ok");
    return assert_status(run("grep -o '{.*}' $SCRATCH/trace"), 0).out;
}

TEST(a_future_abi_runs_with_every_known_right)
{
    skip_unless(landlock_abi() >= ABI_UDP, "a kernel with every known Landlock right");
    const int future[] = {ABI_NEWEST + 1, ABI_OF_THE_FUTURE};
    for (size_t i = 0; i < LENGTH_OF(future); i++) {
        const char *stile = stile_at(future[i]);
        assert_check_tells_the_truth(stile, future[i]);
        assert_lines_are_enforced_or_refused(stile, future[i]);

        fence("connect = %d", unused_port());
        assert_contains(handled_at(future[i]), "handled_access_fs=0x1ffff");
        assert_probe(run("%s -- probe socket %d %d 0", stile, AF_INET, SOCK_DGRAM), "ok");
        assert_probe(run("%s -- probe udp_send %d", stile, serve_udp(AF_INET).port), "EACCES");
        assert_probe(run("%s -- probe udp_bind %d", stile, unused_port()), "EACCES");
        assert_probe(
            run("%s -- probe unix_send %s", stile, serve_unix(SOCK_STREAM, text("@%s/%zu", scratch.top, i)).path),
            "EPERM");
    }
}

TEST(at_abi_1_a_file_is_renamed_within_its_directory_only)
{
    write_file("directory/file", "text\n");
    fence("");
    assert_probe(run("%s -- probe rename directory/file directory/renamed", stile_at(1)), "ok");
    assert_probe(run("%s -- probe rename directory/renamed moved", stile_at(1)), "EXDEV");
    assert_probe(run("%s -- probe rename directory/renamed moved", stile_at(ABI_REFER)), "ok");
}
