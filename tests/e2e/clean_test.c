/* `stile clean` removes private homes and temporary files, and nothing else. */
#include "support/harness.h"

#define STORE "-c 'echo kept > ~/file; echo kept > $TMPDIR/file'"
#define RECALL "-c 'cat ~/file $TMPDIR/file'"

TEST(clean_removes_this_roots_files_and_keeps_other_roots_the_trust_and_the_log)
{
    fence("");
    assert_prints(run("stile " STORE " && cd $OUTSIDE && stile --root . " STORE), "");
    const char *log = read_file(text("%s/stile/audit.jsonl", scratch.state));
    assert_prints(run("stile clean"), text("removed the private home and temporary files of %s\n", scratch.project));
    assert_prints(run("stile clean"), "nothing to remove\n");
    assert_prints(run("stile -c 'ls -A ~; ls -A $TMPDIR'"), "");
    assert_prints(run("cd $OUTSIDE && stile --root . " RECALL), "kept\nkept\n");
    assert_file(text("%s/stile/audit.jsonl", scratch.state), log);
}

TEST(clean_follows_no_link_and_is_not_stopped_by_modes)
{
    write_file("../home/data/file", "real\n");
    fence("read = ~/data");
    assert_prints(run("stile -c \"ln -s $OUTSIDE ~/link; mkdir -p ~/a/b; touch ~/a/b/c; chmod 0 ~/a/b ~/a\""), "");
    assert_out_has(assert_status(run("stile clean"), 0), "removed");
    assert_prints(run("find $XDG_STATE_HOME/stile/home $XDG_STATE_HOME/stile/tmp -mindepth 1"), "");
    assert_file("../home/data/file", "real\n");
    assert_file("../outside/file", OUTSIDE_TEXT);
}

TEST(clean_keeps_what_a_running_launch_uses)
{
    fence("");
    assert_prints(run("stile " STORE), "");
    struct process *shell = start("exec stile -c 'echo started; read line'");
    await_output(shell, "started\n");
    assert_refused(run("stile clean"), 1, text("process %d is using", shell->pid));
    finish(shell);
    assert_prints(run("stile " RECALL), "kept\nkept\n");
    assert_out_has(assert_status(run("stile clean"), 0), "removed");
}

TEST(clean_keeps_what_an_isolated_launch_uses_although_no_variable_shows_it)
{
    skip_unless(namespaces_work(), "user namespaces");
    fence("isolate = yes");
    struct process *shell = start("exec stile -- env -i sh -c 'echo started; read line'");
    await_output(shell, "started\n");
    assert_refused(run("stile clean"), 1, "is using");
    finish(shell);
    assert_out_has(assert_status(run("stile clean"), 0), "removed");
    assert_prints(run("find $XDG_STATE_HOME/stile/home $XDG_STATE_HOME/stile/tmp -mindepth 1"), "");
}

TEST(gone_removes_only_the_files_of_roots_that_no_longer_exist)
{
    fence("");
    assert_prints(run("stile " STORE " && cd $OUTSIDE && stile --root . " STORE), "");
    assert_prints(run("stile clean --gone"), "nothing to remove\n");
    remove_tree(scratch.outside);
    assert_prints(run("cd / && stile clean --gone"),
                  text("removed the private home and temporary files of %s\n", scratch.outside));
    assert_prints(run("mkdir $OUTSIDE && cd $OUTSIDE && stile --root . -c 'ls -A ~; ls -A $TMPDIR'"), "");
    assert_prints(run("stile " RECALL), "kept\nkept\n");
}

TEST(a_policy_that_is_not_trusted_cannot_choose_whose_files_go)
{
    assert_prints(run("cd $OUTSIDE && stile --root . " STORE), "");
    write_file("stile.policy", "root = ../outside\n");
    assert_refused(run("stile clean"), 125, "trust");
    assert_prints(run("cd $OUTSIDE && stile --root . " RECALL), "kept\nkept\n");
}
