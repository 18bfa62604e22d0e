/* Root with another user's HOME or XDG directories, as under `sudo -E`, keeps its state in its own home. */
#include "e2e/deployment.h"
#include "e2e/disks.h"

#include <sys/mount.h>

#define LISTING "find $SCRATCH/home $SCRATCH/run -printf '%%p %%U %%m %%s\\n' | sort"

/* Gives the home and the runtime directory to a user, and root a home of its own in a private /etc/passwd. */
static void borrow_home(void)
{
    static bool mounted;
    const char *passwd = text("%s/passwd", scratch.top);
    enter_mount_namespace();
    if (mounted)
        umount2("/etc/passwd", MNT_DETACH);
    write_file(passwd, "root:x:0:0::%s/root:/bin/sh\n", scratch.top);
    assert_int_equal(mount(passwd, "/etc/passwd", NULL, MS_BIND, NULL), 0);
    mounted = true;
    assert_status(run("mkdir -m 700 $SCRATCH/root && chown -R 4321 $SCRATCH/home $SCRATCH/run"), 0);
}

static void assert_everything_works_and_leaves_the_users_files_alone(void)
{
    borrow_home();
    const char *before = run(LISTING).out;
    assert_prints(run("stile --root . -- echo ran"), "ran\n");
    assert_status(run("stile -C . -- true && stile init && stile check && rm stile.policy"), 0);
    deployment(.program = "confirm = yes", .sources = "file = ../outside/token\ndeliver = file", .script = "echo ran");
    assert_prints(run("stile approve -- ./deploy.sh >/dev/null && " DEPLOY), "ran\n");
    struct request request = request_approval(DEPLOY);
    assert_status(run("stile approve %s", request.id), 0);
    assert_status(finish(request.launch), 0);
    assert_out_has(run("cat $SCRATCH/root/.local/state/stile/audit.jsonl"), "inject");
    assert_status(run("stile trust --revoke"), 0);
    assert_prints(run(LISTING), before);
}

static void unset_xdg_variables(void)
{
    static const char *const names[] = {"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        unsetenv(names[i]);
}

ROOT_TEST(root_leaves_nothing_in_a_users_home)
{
    unset_xdg_variables();
    assert_everything_works_and_leaves_the_users_files_alone();
}

ROOT_TEST(root_leaves_nothing_in_a_users_xdg_directories_that_do_not_exist_yet)
{
    assert_everything_works_and_leaves_the_users_files_alone();
}

ROOT_TEST(root_with_its_own_home_leaves_nothing_in_a_users_xdg_directories)
{
    assert_status(run("mkdir -p $XDG_STATE_HOME $XDG_DATA_HOME $XDG_CONFIG_HOME"), 0);
    setenv("HOME", text("%s/root", scratch.top), 1);
    assert_everything_works_and_leaves_the_users_files_alone();
}

ROOT_TEST(root_works_beside_the_state_that_the_user_already_has)
{
    deployment();
    assert_delivers(run(DEPLOY), TOKEN);
    remove_tree("stile.policy");
    assert_everything_works_and_leaves_the_users_files_alone();
}

ROOT_TEST(root_does_not_take_over_the_users_trust_and_advises_no_removal)
{
    fence("");
    borrow_home();
    struct result result = assert_refused(run("stile -- echo ran"), 125, "stile trust");
    assert_never_shows(result, "remove");
    assert_prints(run("stile trust >/dev/null && stile -- echo ran"), "ran\n");
}
