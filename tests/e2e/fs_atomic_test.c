/* `stile fs write` leaves the old file or the new one, whatever happens to it. */
#include "e2e/fs.h"

#include <sys/syscall.h>

/* Without it, stile cannot see that /proc is mounted. */
#ifdef SYS_access
enum { CALL_BEHIND_ACCESS = SYS_access };
#else
enum { CALL_BEHIND_ACCESS = SYS_faccessat };
#endif

static void make_project(void)
{
    fence("");
    write_file("file", "old\n");
}

/* Sends more than a pipe holds, so by the return stile has written some of it. */
static struct process *start_writing(const char *words)
{
    struct process *writer = start("exec stile fs write %s", words);
    send_input(writer, "%0300000d", 0);
    return writer;
}

TEST(the_old_file_stays_until_the_input_ends)
{
    make_project();
    struct process *writer = start_writing("file");
    assert_file("file", "old\n");
    assert_prints(finish(writer), "");
    assert_prints(run("wc -c <file"), "300000\n");
    assert_tree("file");
}

TEST(a_kill_during_a_write_leaves_the_old_file_and_no_litter)
{
    make_project();
    assert_int_equal(stop(start_writing("file"), SIGKILL).signal, SIGKILL);
    assert_int_equal(stop(start_writing("new/deep/file"), SIGKILL).signal, SIGKILL);
    assert_file("file", "old\n");
    assert_tree("file");
}

TEST(a_kill_at_each_step_of_the_replacement_leaves_the_old_file_or_the_new_one)
{
    const char *const steps[] = {"write", "fchmod", "fsync", "linkat", "?renameat,renameat2", "exit_group"};
    need_program("strace");
    make_project();
    for (size_t i = 0; i < LENGTH_OF(steps); i++) {
        assert_status(run("echo new | strace -o /dev/null -e 'inject=%s:signal=KILL' stile fs write file", steps[i]),
                      128 + SIGKILL);
        assert_file("file", i + 1 < LENGTH_OF(steps) ? "old\n" : "new\n");
    }
}

TEST(a_full_disk_leaves_the_old_file_and_no_litter)
{
    skip_unless(namespaces_work(), "mount namespaces");
    write_script("../on-a-small-disk",
                 "mount -t tmpfs -o size=256k,nr_inodes=6 small $PROJECT && cd $PROJECT && echo old >file || exit\n"
                 "put() { head -c $1 /dev/zero | stile --root . fs write $2; echo $? $(ls -A) $(wc -c <file); }\n"
                 "put 1M file; put 1M new/deep/file; put 1 a/b/c/d/e/f/g/h; put 200k file\n");
    struct result result = assert_status(run("unshare -rm sh ../on-a-small-disk"), 0);
    assert_string_equal(result.out, "1 file 4\n1 file 4\n1 file 4\n0 file 204800\n");
    assert_err_has(result, "stile: cannot write file: No space left on device");
    assert_err_has(result, "stile: cannot write a/b/c/d/e/f/g/h: No space left on device");
}

TEST(an_error_at_each_step_leaves_the_old_file_and_no_litter)
{
    const int steps[] = {SYS_fchmod, SYS_fsync, SYS_linkat};
    make_project();
    for (size_t i = 0; i < LENGTH_OF(steps); i++) {
        const char *stile = text("echo new | probe without_call %d $BIN/stile", steps[i]);
        assert_err_has(assert_status(run("%s fs write file", stile), 1), "cannot write file");
        assert_err_has(assert_status(run("%s fs write --private new/deep/file", stile), 1), "cannot write new");
    }
    assert_refused(run("stile fs write file <."), 1, "cannot write file");
    assert_file("file", "old\n");
    assert_tree("file");
}

TEST(where_no_nameless_file_can_be_made_a_write_still_works_and_leaves_no_litter)
{
    make_project();
    const char *stile = text("probe without_call %d $BIN/stile", CALL_BEHIND_ACCESS);
    struct process *writer = start("exec %s fs write file", stile);
    send_input(writer, "%0300000d", 0);
    assert_prints(run("cat file; stat -c %%a .stile-*"), "old\n600\n");
    assert_status(finish(writer), 0);
    assert_err_has(assert_status(run("%s fs write file <.", stile), 1), "cannot write file");
    assert_status(run("echo new | %s fs write --new sub/new", stile), 0);
    assert_prints(run("wc -c <file; cat sub/new"), "300000\nnew\n");
    assert_tree("file sub sub/new");
}

TEST(write_new_loses_to_a_file_that_appears_meanwhile)
{
    fence("");
    struct process *writer = start_writing("--new file");
    write_file("file", "first\n");
    assert_refused(finish(writer), 1, "File exists");
    assert_file("file", "first\n");
    assert_tree("file");
}

TEST(a_directory_that_takes_the_name_meanwhile_leaves_no_litter)
{
    fence("");
    struct process *writer = start_writing("name");
    make_directory("name");
    assert_refused(finish(writer), 1, "Is a directory");
    assert_tree("name");
}

TEST(a_link_that_appears_meanwhile_is_not_followed)
{
    fence("");
    struct process *of_last = start_writing("file");
    assert_int_equal(symlink("../outside/file", "file"), 0);
    finish(of_last);
    struct process *of_parent = start_writing("sub/new");
    assert_int_equal(symlink("../outside", "sub"), 0);
    assert_fails(finish(of_parent));
    assert_prints(run("cat ../outside/*"), OUTSIDE_TEXT);
    assert_tree("file sub");
}
