/* `stile fs`: each verb, and what the policy says about it. */
#include "e2e/fs.h"

#include <sys/syscall.h>

static const char *const every_verb[] = {"resolve", "read", "ls", "write", "append", "rm"};
static const char *const changes[] = {"write", "append", "rm"};

/* file, sub/inner, and links to them, to outside and to nothing. */
static void make_project(const char *lines)
{
    write_file("file", "old\n");
    write_file("sub/inner", "inner\n");
    assert_prints(run("ln -s file relative; ln -s $PROJECT/sub absolute; ln -s $OUTSIDE out; ln -s absent dangling"),
                  "");
    fence("%s", lines);
}

static void assert_resolves(const char *path, const char *rest)
{
    assert_prints(run_words("stile", "fs", "resolve", path), text("%s%s\n", scratch.project, rest));
}

TEST(resolve_prints_the_canonical_path_which_need_not_exist)
{
    make_project("");
    assert_resolves(".", "");
    assert_resolves("./sub//../file", "/file");
    assert_resolves("sub/", "/sub");
    assert_resolves("relative", "/file");
    assert_resolves("absolute/new/deeper", "/sub/new/deeper");
    assert_resolves("dangling", "/absent");
    assert_resolves(text("%s/sub/inner", scratch.project), "/sub/inner");
    assert_absent("sub/new");
}

TEST(a_relative_path_starts_at_the_root_wherever_the_caller_is)
{
    make_project("");
    assert_prints(run("cd sub; stile fs read file"), "old\n");
    assert_prints(run("cd $OUTSIDE; stile -p $PROJECT/stile.policy fs read file"), "old\n");
    assert_prints(run("cd $OUTSIDE; stile fs --root $PROJECT/sub read inner"), "inner\n");
}

TEST(two_dots_in_the_missing_part_are_refused)
{
    make_project("");
    for (size_t i = 0; i < LENGTH_OF(every_verb); i++)
        assert_refused(run_fs("%s absent/../file", every_verb[i]), 126, "'..'");
    assert_refused(run_fs("write absent/.."), 126, "'..'");
    assert_file("file", "old\n");
    assert_absent("absent");
}

TEST(a_file_url_is_a_local_path)
{
    make_project("");
    assert_resolves(text("file://%s/a%%20b%%2fc%%zz", scratch.project), "/a b/c%zz");
    assert_prints(run_fs("read file://localhost$PROJECT/file"), "old\n");
    assert_prints(run_fs("write FILE://$PROJECT/a%%20b"), "");
    assert_file("a b", "new\n");
    assert_refused(run_fs("read file://elsewhere$PROJECT/file"), 126, "host");
    assert_refused(run_fs("read file://$PROJECT/file%%00"), 126, "NUL");
    assert_refused(run_fs("read file://$PROJECT/%%2e%%2e/outside/file"), 126, "outside the root");
}

TEST(every_verb_refuses_a_path_outside_the_root_even_where_a_command_could_go)
{
    const char *const paths[] = {"../outside/file",   "$OUTSIDE/file",       "out/file",
                                 "out/absent",        "out/file/below",      "..",
                                 "$PROJECT-next/new", "file://$OUTSIDE/file"};
    make_project("write = ../outside");
    make_directory("../project-next");
    for (size_t verb = 0; verb < LENGTH_OF(every_verb); verb++)
        for (size_t path = 0; path < LENGTH_OF(paths); path++)
            assert_refused(run_fs("%s %s", every_verb[verb], paths[path]), 126, "outside the root");
    assert_prints(run("cat ../outside/* ; ls ../project-next"), OUTSIDE_TEXT);
    assert_prints(run_fs("--root $OUTSIDE read file"), OUTSIDE_TEXT);
}

TEST(read_copies_every_byte_and_follows_links_that_stay_inside)
{
    make_project("");
    assert_prints(run("stile fs write copy <$BIN/probe && stile fs read copy | cmp - $BIN/probe"), "");
    assert_prints(run_fs("read relative"), "old\n");
    assert_prints(run_fs("read absolute/inner"), "inner\n");
    assert_prints(run("stile fs write empty && stile fs read empty"), "");
}

TEST(a_failure_that_is_no_refusal_is_exit_1_with_its_reason)
{
    make_project("");
    assert_refused(run_fs("read absent"), 1, "No such file");
    assert_refused(run_fs("read dangling"), 1, "No such file");
    assert_refused(run_fs("read sub"), 1, "Is a directory");
    assert_refused(run_fs("read file/below"), 1, "Not a directory");
    assert_refused(run_fs("read file >/dev/full"), 1, "No space");
    assert_refused(run_fs("ls absent"), 1, "No such file");
    assert_refused(run_fs("ls file"), 1, "Not a directory");
    assert_refused(run_fs("ls >/dev/full"), 1, "No space");
    assert_refused(run_fs("write sub"), 1, "Is a directory");
    assert_refused(run_fs("write new/"), 1, "Is a directory");
    assert_refused(run_fs("write file/below"), 1, "Not a directory");
    assert_refused(run_fs("write %0300d", 0), 1, "too long");
}

TEST(a_last_slash_does_not_name_a_file)
{
    make_project("");
    assert_refused(run_fs("rm file/"), 1, "Not a directory");
    assert_refused(run_fs("append file/"), 1, "Not a directory");
    assert_prints(run_fs("read file"), "old\n");
}

USER_TEST(file_modes_still_count)
{
    make_project("");
    assert_prints(run("chmod 0 file; chmod 500 sub; chmod 444 sub/inner"), "");
    assert_refused(run_fs("read file"), 1, "Permission denied");
    for (size_t i = 0; i < LENGTH_OF(changes); i++)
        assert_refused(run_fs("%s sub/inner", changes[i]), 1, "Permission denied");
}

TEST(a_slip_in_the_words_or_an_untrusted_policy_is_exit_125)
{
    const char *const slips[] = {"", "cat file", "read", "read ''", "read file file", "rm --new file"};
    make_project("");
    for (size_t i = 0; i < LENGTH_OF(slips); i++)
        assert_refused(run_fs("%s", slips[i]), 125, "resolve|read|ls");
    write_file("stile.policy", "root = ..\n");
    assert_refused(run_fs("read outside/file"), 125, "stile trust");
}

TEST(a_path_is_never_taken_for_an_option)
{
    fence("");
    assert_prints(run_fs("write --root=.."), "");
    assert_prints(run_fs("write -- --new"), "");
    assert_prints(run("cat ./--root=.. ./--new"), "new\nnew\n");
    assert_refused(run_fs("read --help"), 1, "No such file");
    assert_refused(run_fs("read --root $OUTSIDE file"), 125, "usage");
}

TEST(ls_gives_names_kinds_and_sizes_but_nothing_of_what_lies_outside)
{
    make_project("");
    assert_prints(run("mkfifo .fifo; ln -s $OUTSIDE/file leak"), "");
    assert_prints(run_fs("ls | grep -v stile.policy | tr -s ' '"),
                  "other - .fifo\ndirectory - absolute\nlink - dangling\nfile 4 file\nlink - leak\nlink - out\n"
                  "file 4 relative\ndirectory - sub\n");
    assert_prints(run_fs("ls absolute | tr -s ' '"), "file 6 inner\n");
    struct result json = assert_status(run_fs("ls --json ."), 0);
    assert_out_has(json, "{\"name\":\"leak\",\"kind\":\"link\",\"size\":null,\"link\":true}");
    assert_out_has(json, "{\"name\":\"relative\",\"kind\":\"file\",\"size\":4,\"link\":true}");
    assert_prints(run("mkdir empty; stile fs ls empty; stile fs ls --json empty"), "[]\n");
}

TEST(ls_lists_a_large_directory_whole_and_gives_sizes_beyond_32_bits)
{
    fence("");
    assert_prints(run("mkdir many; cd many; seq 1000 2999 | tee ../names | xargs touch; truncate -s 5G 1000"), "");
    assert_prints(run_fs("ls many | sed 's/.* //' | cmp - names"), "");
    assert_out_has(run_fs("ls --json many"), "\"size\":5368709120,");
}

TEST(odd_names_are_inert_on_a_screen_and_exact_for_a_program)
{
    const char *name = "a\nb\033[2J\"\\é";
    need_program("jq");
    fence("");
    write_file(text("odd/%s", name), "");
    assert_prints(run_fs("ls odd | wc -l"), "1\n");
    assert_never_shows(run_fs("ls odd"), "\033");
    assert_prints(run_fs("ls --json odd | jq -j '.[0].name'"), name);
    assert_resolves(text("odd/%s", name), text("/odd/%s", name));
    assert_never_shows(assert_status(finish(start_on_terminal("stile fs resolve odd/*")), 0), "\033");
    assert_never_shows(assert_status(run_fs("ls odd/*"), 1), "\033");
}

TEST(write_makes_parents_and_obeys_the_umask)
{
    make_project("");
    umask(027);
    assert_prints(run_fs("write absolute/a/b/c"), "");
    assert_prints(run("cd sub; cat a/b/c; stat -c %%a a a/b a/b/c"), "new\n750\n750\n640\n");
}

TEST(write_keeps_the_mode_unless_it_is_private)
{
    make_project("");
    assert_int_equal(chmod("file", 0775), 0);
    assert_prints(run_fs("write file; cat file; stat -c %%a file"), "new\n775\n");
    assert_prints(run_fs("write --private file; stat -c %%a file"), "600\n");
    assert_prints(run_fs("write --private --new fresh; stat -c %%a fresh"), "600\n");
}

ROOT_TEST(write_keeps_the_owner_and_drops_set_id_bits)
{
    make_project("");
    assert_prints(run("chown 123:456 file; chmod 6755 file"), "");
    assert_prints(run_fs("write file; stat -c '%%u:%%g %%a' file"), "123:456 755\n");
}

ROOT_TEST(the_verbs_act_as_the_policys_user)
{
    make_project("user = 123:456");
    assert_prints(run("chown 123:456 .; chmod 600 file"), "");
    assert_refused(run_fs("read file"), 1, "Permission denied");
    assert_prints(run_fs("write new/file; stat -c %%u:%%g new new/file"), "123:456\n123:456\n");
}

TEST(write_changes_no_other_name_of_the_file)
{
    fence("");
    assert_int_equal(link("../outside/file", "twin"), 0);
    assert_prints(run_fs("write twin; cat twin ../outside/file"), "new\n" OUTSIDE_TEXT);
}

TEST(write_new_never_overwrites)
{
    make_project("");
    assert_refused(run_fs("write --new file"), 1, "File exists");
    assert_prints(run_fs("write --new fresh; cat file fresh"), "old\nnew\n");
}

TEST(append_adds_only_to_a_file_that_exists)
{
    make_project("");
    assert_prints(run_fs("append file; cat file"), "old\nnew\n");
    assert_refused(run_fs("append absent"), 1, "No such file");
    assert_refused(run_fs("append sub"), 1, "Is a directory");
    assert_absent("absent");
}

TEST(rm_removes_a_file_or_an_empty_directory_but_never_the_root)
{
    make_project("");
    assert_refused(run_fs("rm sub"), 1, "not empty");
    assert_refused(run_fs("rm absent"), 1, "No such file");
    assert_prints(run_fs("rm absolute/inner"), "");
    assert_refused(run_fs("--root sub rm ."), 1, "cannot remove");
    assert_fails(run_fs("--root sub rm ../sub"));
    assert_prints(run_fs("rm sub/"), "");
    assert_absent("sub");
}

TEST(a_change_refuses_a_symlink_as_the_last_name)
{
    const char *const links[] = {"relative", "absolute", "out", "dangling"};
    make_project("");
    for (size_t verb = 0; verb < LENGTH_OF(changes); verb++)
        for (size_t link = 0; link < LENGTH_OF(links); link++)
            assert_refused(run_fs("%s %s", changes[verb], links[link]), 126, "symlink");
    assert_refused(run_fs("write --new dangling"), 126, "symlink");
    assert_refused(run_fs("rm absolute/"), 126, "symlink");
    assert_tree("absolute dangling file out relative sub sub/inner");
    assert_file("relative", "old\n");
}

TEST(a_fifo_hangs_no_verb)
{
    fence("");
    assert_int_equal(mkfifo("fifo", 0644), 0);
    assert_refused(run_fs("read fifo"), 1, "not a regular file");
    assert_refused(run_fs("write fifo"), 1, "not a regular file");
    assert_refused(run_fs("append fifo"), 1, "not a regular file");
    assert_refused(run_fs("append fifo 3<>fifo"), 1, "not a regular file");
    assert_refused(run_fs("ls fifo"), 1, "Not a directory");
    assert_resolves("fifo", "/fifo");
    assert_prints(run_fs("rm fifo"), "");
}

TEST(readonly_refuses_every_change_but_where_a_write_line_allows_it)
{
    make_project("readonly = yes\nwrite = sub");
    for (size_t i = 0; i < LENGTH_OF(changes); i++) {
        assert_refused(run_fs("%s file", changes[i]), 126, "readonly");
        assert_prints(run_fs("%s sub/inner", changes[i]), "");
    }
    assert_refused(run_fs("write new/file"), 126, "readonly");
    assert_refused(run_fs("rm sub"), 126, "readonly");
    assert_prints(run_fs("read file"), "old\n");
}

TEST(a_protected_path_is_read_but_not_changed_by_any_name)
{
    make_project("protect = sub\nprotect = -.claude");
    for (size_t i = 0; i < LENGTH_OF(changes); i++) {
        assert_refused(run_fs("%s sub/inner", changes[i]), 126, "stile.policy:3");
        assert_refused(run_fs("%s absolute/inner", changes[i]), 126, "protected");
    }
    assert_refused(run_fs("write .claude/settings.json"), 126, "stile.policy:4");
    assert_prints(run_fs("read sub/inner"), "inner\n");
    assert_prints(run_fs("write subway"), "");
}

TEST(a_hidden_path_gives_away_neither_content_nor_size_by_any_name)
{
    const char *const paths[] = {"file", "sub", "absolute/inner", "sub/absent"};
    make_project("hide = file\nhide = sub");
    for (size_t verb = 0; verb < LENGTH_OF(every_verb); verb++)
        for (size_t path = 0; path < LENGTH_OF(paths); path++)
            assert_refused(run_fs("%s %s", every_verb[verb], paths[path]), 126, "hidden");
    assert_refused(run_fs("read relative"), 126, "stile.policy:3");
    assert_prints(run_fs("ls | grep -e file$ -e relative | tr -s ' '"), "hidden - file\nlink - relative\n");
    fence("");
    assert_prints(run_fs("read relative"), "old\n");
}

TEST(protect_and_hide_hold_where_namespaces_are_forbidden)
{
    const char *stile = text("probe without_call %d $BIN/stile", SYS_unshare);
    make_project("protect = file\nhide = sub");
    assert_err_has(assert_status(run("%s -- true", stile), 125), "namespace");
    assert_out_has(assert_status(run("%s fs read file", stile), 0), "old\n");
    assert_err_has(assert_status(run("%s fs write file", stile), 126), "protected");
    assert_err_has(assert_status(run("%s fs read sub/inner", stile), 126), "hidden");
}
