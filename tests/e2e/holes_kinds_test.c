/* `blank`, wildcards, `unprotect`, and the cover of a hidden file. */
#include "e2e/holes.h"

TEST(a_blanked_file_or_directory_reads_as_empty_and_cannot_be_changed)
{
    fence_with_holes("blank = .env\nblank = keys");
    assert_prints(run("stile -c 'cat .env; ls -A keys; grep -r hidden-value .; echo $?; cp -r . $TMPDIR/copy'"), "1\n");
    assert_probe(confined("append .env"), "EROFS");
    assert_probe(confined("write keys/new"), "EROFS");
    assert_probe(confined("unlink .env"), "EBUSY");
    assert_probe(confined("chmod .env 666"), "EROFS");
    assert_file(".env", DOTENV_TEXT);
    assert_out_has(assert_status(run("stile why read .env"), 1), "blank = .env");
    assert_refused(run("stile fs read .env"), 126, "blanked");
    assert_refused(run("stile -- cat <.env"), 125, "descriptor 0");
}

TEST(a_cover_shares_its_inode_with_nothing)
{
    write_file("a", "text\n");
    write_file("b", "text\n");
    fence_with_holes("hide = .env\nhide = a\nblank = b");
    assert_probe(confined("read .env"), "EACCES");
    assert_prints(run("stile -c 'stat -c %%d:%%i .env a b /dev/null | sort -u | wc -l; test -e /proc/self/status'"),
                  "4\n");
}

TEST(git_does_not_take_a_hidden_file_for_an_empty_one)
{
    make_repository();
    fence_with_holes("use = git\nhide = .env");
    assert_err_has(assert_fails(run("stile -- git add -A")), ".env");
    assert_prints(run("stile -c 'git add keys && git ls-files .env keys'"), "keys/id\n");
}

TEST(a_wildcard_matches_within_one_name)
{
    static const char *const matched[] = {"a.pem", ".b.pem", "apps/web/.env", "apps/a b/.env", "[x]1"};
    static const char *const others[] = {"keys/c.pem", "apps/.env", "apps/web/deep/.env", "x1", "[x]12"};
    for (size_t i = 0; i < LENGTH_OF(matched); i++) {
        write_file(matched[i], "text\n");
        write_file(others[i], "text\n");
    }
    fence_with_holes("hide = *.pem\nhide = apps/*/.env\nhide = [x]?\nprotect = .git/hooks/pre-*");
    for (size_t i = 0; i < LENGTH_OF(matched); i++) {
        assert_probe(confined("read '%s'", matched[i]), "EACCES");
        assert_probe(confined("read '%s'", others[i]), "ok");
    }
    assert_probe(confined("append .git/hooks/pre-commit"), "EROFS");
}

TEST(a_wildcard_in_the_name_of_the_root_is_literal)
{
    write_file("../a*/x.pem", "text\n");
    write_file("../ab/x.pem", "text\n");
    fence_with_holes("");
    assert_int_equal(chdir("../a*"), 0);
    assert_probe(run("stile --root . --exec $BIN --read ../ab --hide '*.pem' -- probe read x.pem"), "EACCES");
    assert_probe(run("stile --root . --exec $BIN --read ../ab --hide '*.pem' -- probe read ../ab/x.pem"), "ok");
}

TEST(a_wildcard_must_match_unless_it_is_optional_and_two_stars_are_refused)
{
    fence_with_holes("hide = -*.pem");
    assert_probe(confined("pid"), "ok");
    assert_refused(run("stile --hide '*.pem' -- true"), 125, "*.pem matches nothing");
    assert_refused(run("stile --blank '**/.env' -- true"), 125, "'**'");
}

USER_TEST(a_sandbox_does_not_escape_a_wildcard_by_closing_a_directory)
{
    write_file("apps/web/.env", DOTENV_TEXT);
    fence_with_holes("blank = -apps/*/.env");
    assert_status(run("chmod 300 apps"), 0);
    assert_refused(confined("read apps/web/.env"), 125, "Permission denied");
    assert_status(run("chmod 700 apps && chmod 0 apps/web"), 0);
    assert_refused(confined("read apps/web/.env"), 125, "Permission denied");
}

TEST(a_wildcard_may_match_a_link_only_to_what_is_concealed_anyway)
{
    assert_status(run("mkdir -p apps/web && ln -s ../../.env apps/web/.env"), 0);
    fence_with_holes("blank = .env\nblank = apps/*/.env");
    assert_prints(run("stile -- cat apps/web/.env"), "");
    assert_status(run("ln -sf ../../keys/id apps/web/.env"), 0);
    assert_refused(run("stile -- cat apps/web/.env"), 125, "is a symlink");
}

TEST(an_unprotected_directory_is_made_and_can_be_written)
{
    fence_with_holes("unprotect = .git/trees\nprotect = .git\nhide = -.git/trees/*/.env\nprotect = -.git/trees/*/rc");
    assert_status(run("stile check"), 0);
    assert_absent(".git/trees");
    assert_prints(run("stile -c 'mkdir .git/trees/a && cd .git/trees/a && echo x | tee .env >rc'"), "");
    assert_probe(confined("write .git/trees/a/new"), "ok");
    assert_probe(confined("read .git/trees/a/.env"), "EACCES");
    assert_probe(confined("append .git/trees/a/rc"), "EROFS");
    assert_probe(confined("append .git/config"), "EROFS");
    assert_probe(confined("rename .git/trees moved"), "EXDEV|EBUSY|EROFS");
    assert_status(run("stile why write .git/trees/a/new"), 0);
    assert_status(run("stile why write .git/trees/a/rc"), 1);
    assert_status(run("echo text | stile fs write .git/trees/file"), 0);
}

TEST(unprotect_opens_nothing_that_no_line_grants_or_that_is_hidden)
{
    write_file("../outside/kit/cache/file", "text\n");
    fence_with_holes("read = ../outside\nprotect = ../outside/kit\nunprotect = ../outside/kit/cache\nhide = keys");
    assert_probe(confined("append ../outside/kit/cache/file"), "EROFS");
    assert_refused(run("stile --unprotect keys/sub -- true"), 125, "it is hidden");
    assert_refused(run("stile --unprotect .git/hooks -- true"), 125, "inside a protected directory");
    assert_refused(run("stile --protect .git --unprotect .git/config -- true"), 125, "not a directory");
    assert_refused(run("stile --protect .git --unprotect .git/a/b -- true"), 125, "put a '-'");
    assert_status(run("stile --protect .git --unprotect=-.git/a/b -- true"), 0);
    assert_absent(".git/a");
}

TEST(an_optional_hole_that_looks_like_a_slip_draws_a_warning)
{
    static const char *const slips[][2] = {{"hide = -.env keys", "one path"},
                                           {"blank = -.env ; local", "a comment"},
                                           {"protect = -/.env", "write '-.env'"}};
    for (size_t i = 0; i < LENGTH_OF(slips); i++) {
        fence_with_holes(slips[i][0]);
        assert_err_has(run("stile trust"), slips[i][1]);
        assert_out_has(run("stile check"), slips[i][1]);
    }
    write_file("a b", "text\n");
    fence_with_holes("hide = -absent\nhide = -a b\nhide = -*.pem");
    assert_never_shows(run("stile trust && stile check"), "matches nothing");
}
