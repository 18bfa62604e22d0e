/* What a service needs of a container's volumes: `chown`, and Kubernetes' fsGroup. */
#include "e2e/deployment.h"

#define SERVICE "user = 4242:4343\nchown = ../volume\nwrite = ../volume"
#define OWNERS "stat -c %%u:%%g "

/* Runs shell lines where /tmp, /dev/shm and /run are fresh. The test's own files stay where they are. */
static struct result run_in_container(const char *lines)
{
    skip_unless(run("unshare --mount true").status == 0, "mount namespaces");
    assert_int_equal(chmod(scratch.top, 0755), 0);
    write_script("../inside",
                 "#!/bin/sh -e\nmount -t tmpfs -o mode=755 none /run; mount -t tmpfs none /dev/shm\n"
                 "stage=${SCRATCH%%/*}; mkdir /run/kept; mount --bind $stage /run/kept; mount -t tmpfs none /tmp\n"
                 "mkdir -p $stage; mount --bind /run/kept $stage; cd $PROJECT\n%s\n",
                 lines);
    return run("unshare --mount ../inside");
}

ROOT_TEST(chown_lets_the_user_write_a_volume_that_was_roots)
{
    write_file("../volume/sub/file", "old\n");
    assert_status(run("chmod -R go= ../volume"), 0);
    fence("user = 4242:4343\nwrite = ../volume");
    assert_probe(run_in_container("stile -- probe write ../volume/sub/file"), "EACCES");
    fence(SERVICE);
    assert_out_has(assert_status(run_in_container("stile check"), 0), "chown");
    assert_prints(run(OWNERS "../volume"), "0:0\n");
    assert_probe(run_in_container("stile -- probe write ../volume/sub/file"), "ok");
    assert_prints(run("find ../volume -printf '%%U:%%G %%m\\n'"), "4242:4343 700\n4242:4343 700\n4242:4343 600\n");
}

ROOT_TEST(chown_makes_an_absent_directory_which_may_be_the_root_and_check_does_not)
{
    trust_policy("root = ../new/data\nuser = 4242\nchown = .\nchown = ../logs\nwrite = ../logs\n");
    assert_status(run_in_container("stile check -C ."), 0);
    assert_absent("../new");
    assert_prints(run_in_container("umask 077; stile -C . -- touch file ../logs/file"), "");
    assert_prints(run("cd ../new && " OWNERS ". data logs data/file"), "0:0\n4242:4242\n4242:4242\n4242:4242\n");
}

ROOT_TEST(a_directory_that_chown_makes_can_be_granted_to_an_isolated_launch)
{
    fence("isolate = yes\n" SERVICE);
    assert_prints(run_in_container("stile -- touch ../volume/file"), "");
    assert_prints(run(OWNERS "../volume/file"), "4242:4343\n");
}

ROOT_TEST(chown_follows_no_link_in_the_tree_and_leaves_mounts_and_devices_alone)
{
    write_file("../volume/bound", "");
    assert_status(run("cd ../volume && ln -s $OUTSIDE tree && ln -s $OUTSIDE/file link && mkdir mounted && "
                      "mknod null c 1 3"),
                  0);
    fence(SERVICE);
    assert_prints(
        run_in_container("mount --bind $OUTSIDE ../volume/mounted; mount --bind $OUTSIDE/file ../volume/bound\n"
                         "stile -- true"),
        "");
    assert_prints(run(OWNERS "../volume/link ../volume/null $OUTSIDE $OUTSIDE/file"), "4242:4343\n0:0\n0:0\n0:0\n");
}

ROOT_TEST(chown_refuses_what_would_give_away_more_than_the_tree)
{
    make_directory("../volume");
    assert_status(run("ln -s $OUTSIDE ../link && ln $OUTSIDE/file ../volume/file"), 0);
    static const char *const cases[][2] = {
        {"../link", "is a symlink"}, {"../link/new", "is a symlink"},        {".", "stile.policy"},
        {"~", "stile's own"},        {"../outside/file", "Not a directory"},
    };
    fence("user = 4242");
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        assert_refused(run_in_container(text("stile --chown '%s' -- true", cases[i][0])), 125, cases[i][1]);
        assert_status(run_in_container(text("stile check --chown '%s'", cases[i][0])), 125);
    }
    assert_refused(run_in_container("stile --chown ../volume -- true"), 125, "other hard links");
    assert_prints(run("find $OUTSIDE $HOME . ! -user 0"), "");
    assert_absent("../outside/new");
}

ROOT_TEST(chown_names_the_line_or_the_capability_that_it_lacks)
{
    make_directory("../volume");
    fence("chown = ../volume");
    assert_refused(run("stile -- true"), 125, "add a 'user' line");
    fence(SERVICE);
    assert_refused(run_in_container("setpriv --bounding-set -chown stile -- true"), 125, "capability CHOWN");
    assert_status(run_in_container("setpriv --bounding-set -chown stile check"), 125);
    assert_status(run("mkdir -p ../volume/$(seq -s / 300)"), 0);
    assert_refused(run_in_container("stile -- true"), 125, "256 levels");
}

USER_TEST(chown_does_nothing_for_an_ordinary_caller)
{
    fence("user = 4242\nchown = ../volume");
    assert_prints(run("stile -- echo ran"), "ran\n");
    assert_absent("../volume");
    assert_out_has(run("stile check"), "'user' and 'chown' have no effect");
}

/* What the kubelet does to a volume each time that it mounts it. */
static void apply_fs_group(void)
{
    assert_status(run("chmod -R g+rwX $XDG_STATE_HOME && find $XDG_STATE_HOME -type d -exec chmod g+s {} +"), 0);
}

TEST(a_state_directory_that_fs_group_has_opened_stops_no_launch_and_is_closed_again)
{
    unsetenv("XDG_RUNTIME_DIR");
    deployment(.sources = "file = ../outside/token\ndeliver = file", .script = "cat $DEPLOY_TOKEN >got");
    assert_delivers(run(DEPLOY), TOKEN "\n");
    assert_prints(run("stile -c 'echo kept >~/file'"), "");
    apply_fs_group();
    assert_status(run("stile check -- ./deploy.sh"), 0);
    assert_prints(run("stat -c %%a $XDG_STATE_HOME/stile"), "2770\n");
    assert_prints(run("stile -c 'cat ~/file'"), "kept\n");
    assert_delivers(run(DEPLOY), TOKEN "\n");
    assert_prints(run("cd $XDG_STATE_HOME/stile && stat -c %%a . run audit.jsonl"), "700\n700\n600\n");
}

TEST(a_state_directory_that_is_open_in_any_other_way_is_still_refused)
{
    fence("");
    assert_refused(run("chmod 770 $XDG_STATE_HOME/stile && stile -- true"), 125, "chmod 700");
    assert_refused(run("chmod 2771 $XDG_STATE_HOME/stile && stile -- true"), 125, "chmod 700");
}

ROOT_TEST(the_group_of_an_open_state_directory_must_be_one_of_the_callers)
{
    fence("");
    assert_status(run("chgrp -R 2000 $XDG_STATE_HOME"), 0);
    apply_fs_group();
    assert_refused(run("stile -- true"), 125, "chmod 700");
    assert_prints(run("setpriv --groups 2000 stile -- echo ran"), "ran\n");
}
