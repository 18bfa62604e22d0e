/* Lines that --explain and `why` offer only with a warning, and denials that come in disguise. */
#include "e2e/allowlist.h"
#include "e2e/explain.h"

TEST(credentials_are_flagged_where_a_dotfiles_link_leads)
{
    write_file("../home/dotfiles/npmrc", "token\n");
    fence("");
    assert_status(run("ln -s dotfiles/npmrc ~/.npmrc"), 0);
    struct result result = explained("read $HOME/.npmrc");
    assert_offers(assert_err_has(result, "would expose credentials"), "");
}

TEST(harmless_denials_do_not_carry_a_flagged_one_into_their_line)
{
    assert_status(run("cd $OUTSIDE && mkdir a b c d && touch a/x b/x c/x d/.env"), 0);
    fence("");
    assert_offers(run("stile --explain -- cat $OUTSIDE/a/x $OUTSIDE/b/x $OUTSIDE/c/x"),
                  text("read = %s\n", scratch.outside));
    assert_offers(run("stile --explain -- cat $OUTSIDE/a/x $OUTSIDE/b/x $OUTSIDE/c/x $OUTSIDE/d/.env"),
                  text("read = %1$s/a/x\nread = %1$s/b/x\nread = %1$s/c/x\n", scratch.outside));
}

TEST(writing_what_runs_outside_or_a_readonly_root_is_flagged)
{
    write_file("../home/.bashrc", "");
    fence("readonly = yes");
    assert_offers(assert_err_has(explained("write $HOME/.bashrc"), "what runs outside the fence"), "");
    assert_out_has(run("stile why write /usr/bin/new"), "what runs outside the fence");
    assert_out_has(run("stile why write new"), "undo 'readonly'");
}

TEST(a_high_tier_program_is_not_advised_to_execute_what_a_sandbox_can_write)
{
    write_script("tool", "#!/bin/sh\n");
    list_deploy_script("#!/bin/sh\n./tool\n", "", "");
    assert_offers(assert_err_has(run("stile --explain -- ./deploy.sh"), "it would get the secrets"), "");
    list_deploy_script("#!/bin/sh\n./tool\n", "", "exec = tool");
    assert_out_has(run("stile check"), "may execute tool, which a sandbox can write");
}

TEST(a_dotfile_that_is_missing_only_from_the_private_home_is_pointed_out)
{
    write_file("../home/.toolrc", "setting\n");
    fence("");
    assert_offers(assert_err_has(run("stile --explain -c 'cat ~/.toolrc'"), "# read = ~/.toolrc"), "");
    assert_err_has(run("stile --explain %s 'cat ~/.nowhere'", quiet_shell()), "nothing was denied");
}

TEST(a_hole_is_named_once_whatever_is_tried_in_it_or_above_it)
{
    assert_status(run("mkdir -p above/kept && cd above/kept && touch a b c"), 0);
    fence("protect = above/kept");
    assert_err_has(run("stile --explain -- rm -rf above/kept"), "1 access was denied");
    assert_err_has(run("stile --explain -- mv above moved"), "denied on purpose, by 'protect = above/kept'");
}

TEST(another_processs_environment_is_reported_although_proc_is_granted)
{
    fence("");
    assert_err_has(explained("read /proc/%d/environ", getpid()), "environment of a process outside");
}

TEST(why_says_how_far_a_local_network_reaches)
{
    fence("network = local");
    assert_out_has(assert_status(run("stile why listen 8080"), 0), "on the sandbox's own loopback");
    assert_out_has(assert_status(run("stile why connect 8080"), 1), "beyond the sandbox's own loopback");
}
