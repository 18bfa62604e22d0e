/* `stile pin`: what it writes, what it keeps, and what it warns of. */
#include "e2e/allowlist.h"

#define PROGRAM "[program deploy]\npath = deploy.sh\n"
#define STALE "0000000000000000000000000000000000000000000000000000000000000000"

TEST(a_pin_is_what_sha256sum_prints)
{
    const size_t sizes[] = {0, 1, 55, 56, 64, 255, 256, 257, 65536, 300001};
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        assert_status(run("yes | head -c %zu >deploy.sh", sizes[i]), 0);
        fence(PROGRAM);
        assert_out_has(assert_status(run("stile pin"), 0), sha256sum_of("deploy.sh"));
        assert_contains(read_file("stile.policy"), text("\nsha256 = %s\n", sha256sum_of("deploy.sh")));
    }
}

TEST(a_new_pin_is_one_line_in_the_files_own_style)
{
    /* What comes before the new line's key, as the file has it; what the new line starts with; and the rest. */
    const char *const styles[][3] = {
        {"root = .\n[program deploy]\npath = deploy.sh", "\n", "\nargs = a\n"},
        {"root = .\n[program deploy]\npath = deploy.sh", "\n", ""},
        {"\xef\xbb\xbfroot = .\r\n\r\n[program deploy]\r\npath = deploy.sh", "\r\n", "\r\nargs = a\r\n"},
        {"root = .\r\n[program deploy]\r\npath = deploy.sh", "\r\n", ""},
        {"ROOT=.  \n; caf\xc3\xa9 \xff\n[Program deploy] # ours\n\t Path\t= \"deploy.sh\"  # here ", "\n\t ", "\n\n\n"},
    };
    write_script("deploy.sh", REVIEWED_SCRIPT);
    for (size_t i = 0; i < LENGTH_OF(styles); i++) {
        trust_policy("%s%s", styles[i][0], styles[i][2]);
        assert_status(run("stile pin"), 0);
        assert_file("stile.policy",
                    text("%s%ssha256 = %s%s", styles[i][0], styles[i][1], sha256sum_of("deploy.sh"), styles[i][2]));
        assert_prints(run("stile -- ./deploy.sh a"), "reviewed [] a\n");
    }
}

TEST(an_old_pin_is_replaced_where_it_stands)
{
    const char *before = "\xef\xbb\xbfroot = .\r\n# sha256 = " STALE "\r\n[program deploy]\r\n  SHA256\t=  ";
    const char *after = "  # reviewed\r\n  path = deploy.sh";
    write_script("deploy.sh", REVIEWED_SCRIPT);
    trust_policy("%s" STALE "%s", before, after);
    assert_out_has(assert_status(run("stile pin"), 0), "was 000000000000");
    assert_file("stile.policy", text("%s%s%s", before, sha256sum_of("deploy.sh"), after));
}

TEST(pinning_again_changes_nothing)
{
    list_deploy_script(REVIEWED_SCRIPT, "", "");
    const char *identity = first_line_of(run("stat -c '%%i %%y' stile.policy"));
    assert_out_has(assert_status(run("stile pin"), 0), "unchanged");
    assert_string_equal(first_line_of(run("stat -c '%%i %%y' stile.policy")), identity);
}

TEST(only_the_programs_that_are_named_are_pinned)
{
    const char *const names[] = {"second", "two.sh", "./two.sh", "$PROJECT/two.sh"};
    write_script("one.sh", REVIEWED_SCRIPT);
    write_script("two.sh", PLANTED_SCRIPT);
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        fence("[program first]\npath = one.sh\n[program second]\npath = two.sh");
        assert_never_shows(assert_out_has(run("stile pin %s", names[i]), "pinned second"), "first");
        assert_contains(read_file("stile.policy"), sha256sum_of("two.sh"));
        assert_lacks(read_file("stile.policy"), sha256sum_of("one.sh"));
    }
}

TEST(a_system_program_is_pinned_only_by_name)
{
    fence("[program echo]\npath = /bin/echo\ntier = high");
    assert_out_has(assert_status(run("stile pin"), 0), "needs no pin");
    assert_lacks(read_file("stile.policy"), "sha256");
    assert_status(run("stile pin echo"), 0);
    assert_contains(read_file("stile.policy"), sha256sum_of("/bin/echo"));
    assert_prints(run("stile -- /bin/echo"), "\n");
}

TEST(a_policy_stays_trusted_only_if_it_was)
{
    list_deploy_script(REVIEWED_SCRIPT, "", "");
    assert_prints(run("stile -- ./deploy.sh"), REVIEWED_OUTPUT);
    assert_status(run("echo 'network = on' >>stile.policy && echo >>deploy.sh"), 0);
    assert_err_has(assert_status(run("stile pin"), 0), "not trusted");
    assert_contains(read_file("stile.policy"), sha256sum_of("deploy.sh"));
    assert_refused(run("stile -- ./deploy.sh"), 125, "has changed since it was trusted");
    assert_status(run("stile trust --revoke && echo >>deploy.sh && stile pin"), 0);
    assert_refused(run("stile -- ./deploy.sh"), 125, "not trusted");
}

TEST(the_policy_keeps_its_mode_and_a_link_to_it_stays_a_link)
{
    write_script("deploy.sh", REVIEWED_SCRIPT);
    fence(PROGRAM);
    assert_status(run("chmod 640 stile.policy && ln -s stile.policy link && stile pin -p link"), 0);
    assert_prints(run("stat -c %%a stile.policy; readlink link; ls -A"),
                  "640\nstile.policy\ndeploy.sh\nlink\nstile.policy\n");
    assert_contains(read_file("stile.policy"), sha256sum_of("deploy.sh"));
}

ROOT_TEST(the_policy_keeps_its_owner)
{
    write_script("deploy.sh", REVIEWED_SCRIPT);
    fence(PROGRAM);
    assert_out_has(run("chown 4321:4322 stile.policy && stile pin"), "pinned deploy");
    assert_prints(run("stat -c %%u:%%g stile.policy"), "4321:4322\n");
}

TEST(pin_writes_nothing_unless_it_can_hash_every_program)
{
    const char *const faults[][2] = {{"true", "No such file"},
                                     {"mkdir other", "not a regular file"},
                                     {"mkfifo other", "not a regular file"},
                                     {"ln -s $OUTSIDE/file other", "symlink"}};
    write_script("deploy.sh", REVIEWED_SCRIPT);
    fence(PROGRAM "[program other]\npath = other");
    const char *before = read_file("stile.policy");
    for (size_t i = 0; i < LENGTH_OF(faults); i++) {
        struct result result = run("rm -rf other && %s && stile pin", faults[i][0]);
        assert_refused(assert_refused(result, 125, faults[i][1]), 125, "stile.policy:6");
        assert_file("stile.policy", before);
    }
    assert_refused(run("stile pin deploy nobody"), 125, "'nobody'");
    assert_file("stile.policy", before);
}

TEST(pin_needs_a_listed_program)
{
    assert_refused(run("stile pin"), 125, "stile init");
    fence("");
    assert_refused(run("stile pin"), 125, "[program NAME]");
}

TEST(pin_does_not_write_through_a_link_that_replaced_the_policy)
{
    write_script("deploy.sh", REVIEWED_SCRIPT);
    fence(PROGRAM);
    assert_status(run("cp stile.policy ../other.policy && ln -sf ../other.policy stile.policy"), 0);
    assert_refused(run("stile pin"), 125, "symlink");
    assert_refused(run("stile pin -p stile.policy"), 125, "symlink");
    assert_lacks(read_file("../other.policy"), "sha256");
}

TEST(a_write_that_fails_leaves_the_old_policy_and_the_old_trust)
{
    write_script("deploy.sh", REVIEWED_SCRIPT);
    fence(PROGRAM "# %02000d", 0);
    const char *before = read_file("stile.policy");
    assert_refused(run("trap '' XFSZ; ulimit -f 1; stile pin"), 125, "unchanged");
    assert_file("stile.policy", before);
    assert_refused(run("echo >>stile.policy; trap '' XFSZ; ulimit -f 1; stile trust"), 125, "cannot record trust");
    write_file("stile.policy", "%s", before);
    assert_prints(run("stile -- ls -A"), "deploy.sh\nstile.policy\n");
}

/* Pins a script whose second line is `line`, and returns what `pin` warned of, which `check` must repeat. */
static const char *warning_for(const char *line, const char *own)
{
    write_file("lib/common.sh", "true\n");
    list_deploy_script(text("#!/bin/bash\n%s\n", line), "", own);
    const char *warning = assert_status(run("stile pin"), 0).err;
    struct result check = assert_status(run("stile check"), 0);
    if (*warning == '\0')
        assert_never_shows(check, "deploy.sh:");
    else
        assert_out_has(check, warning + strlen("stile: warning: "));
    return warning;
}

TEST(pin_and_check_warn_of_a_sourced_file_that_is_not_sealed)
{
    const char *const unsealed[][2] = {
        {". ./lib/common.sh", ""},
        {"source \"$(dirname \"$0\")/lib/common.sh\"", ""},
        {"if true; then . lib/common.sh; fi", ""},
        {"test -f .env && source .env", "with = lib"},
        {". ./lib/common.sh", "with = lib"},
        {". \"$STILE_ROOT/lib/common.sh\"", "with = lib"},
        {text(". %s/lib/common.sh", scratch.project), "with = lib"},
        {". \"$(dirname \"$0\")/other.sh\"", "with = lib"},
        {". \"$(dirname \"$0\")/lib/common.sh\"; . ./other.sh", "with = lib"},
    };
    for (size_t i = 0; i < LENGTH_OF(unsealed); i++)
        assert_contains(text("%s: %s", unsealed[i][0], warning_for(unsealed[i][0], unsealed[i][1])),
                        "deploy.sh:2 sources a file");
}

TEST(pin_and_check_warn_of_a_script_with_a_tree_that_enters_its_own_directory)
{
    assert_contains(warning_for("cd \"$(dirname \"$0\")\"", "with = lib"), "deploy.sh:2 changes to its own directory");
    assert_contains(warning_for("here=${BASH_SOURCE%/*}\ncd \"$here\"", "with = lib"), "deploy.sh:3 changes");
}

TEST(pin_and_check_warn_of_a_script_that_runs_its_original_again)
{
    assert_contains(warning_for("test -n \"$BASH\" || exec bash \"$0\" \"$@\"", ""), "deploy.sh:2 runs $0 again");
}

TEST(a_sound_script_gets_no_warning)
{
    const char *const sound[][2] = {
        {". \"$(dirname \"$0\")/lib/common.sh\"", "with = lib"},
        {"here=$(cd \"$(dirname \"$0\")\" && pwd)\nsource \"${here}/lib/common.sh\"", "with = lib/common.sh"},
        {"cd \"$STILE_ROOT\"", "with = lib"},
        {"cd \"$(dirname \"$0\")\"", ""},
        {". /etc/os-release", ""},
        {"# source ./lib/common.sh\nfind . -name source -print", ""},
    };
    for (size_t i = 0; i < LENGTH_OF(sound); i++)
        assert_string_equal(warning_for(sound[i][0], sound[i][1]), "");
}

TEST(check_warns_of_a_listed_interpreter_whose_script_is_not_sealed)
{
    write_file("job.sh", REVIEWED_SCRIPT);
    list_high_tier("/bin/sh", "", "args = job.sh");
    assert_out_has(run("stile check"), "runs job.sh, which a sandbox can write");
    list_high_tier("/bin/sh", "", "args = job.sh\nwith = job.sh");
    assert_never_shows(assert_status(run("stile check"), 0), "runs job.sh");
    write_file("other", "");
    list_high_tier("/bin/sh", "", "args = job.sh\nwith = other");
    assert_out_has(run("stile check"), "runs job.sh, which a sandbox can write");
}
