/* `stile init`: what it sees, what it writes, and where it declines. */
#include "e2e/repository.h"

#include <sys/syscall.h>

/* The policy's lines that have an effect, without comments. */
static const char *active_lines(void)
{
    return assert_status(run("sed -E -e 's/ *#.*//' -e '/^$/d' stile.policy"), 0).out;
}

static const char *lines_after_init(void)
{
    remove_tree("stile.policy");
    assert_status(run("stile init"), 0);
    return active_lines();
}

static void need_namespaces(void)
{
    skip_unless(namespaces_work(), "user namespaces");
}

TEST(init_writes_a_short_trusted_policy_that_confines_to_the_project)
{
    struct result result = assert_status(run("stile init"), 0);
    assert_out_has(result, text("wrote and trusted %s/stile.policy\n", scratch.project));
    assert_contains(active_lines(), "root = .\n");
    assert_lacks(active_lines(), "use =");
    assert_prints(run("awk 'length > 120 || NR > 40' stile.policy"), "");
    assert_prints(run("stile -c 'echo inside > file; cat file'"), "inside\n");
    assert_err_has(assert_fails(run("stile -- cat $OUTSIDE/file")), "Permission denied");
    assert_contains(read_file(text("%s/stile/audit.jsonl", scratch.state)), "\"trust\"");
}

TEST(each_kind_of_project_gets_its_profile_and_no_other)
{
    static const char *const signs[][2] = {
        {".git/HEAD", "git"},   {"pyproject.toml", "python"},    {"requirements-dev.txt", "python"},
        {"tool.py", "python"},  {"package.json", "node"},        {".nvmrc", "node"},
        {"Cargo.toml", "rust"}, {"rust-toolchain.toml", "rust"}, {"go.mod", "go"},
        {"pom.xml", "java"},    {"build.gradle.kts", "java"},    {"web/package.json", "node"},
    };
    for (size_t i = 0; i < LENGTH_OF(signs); i++) {
        write_file(text("%zu/%s", i, signs[i][0]), "");
        assert_out_has(run("cd %zu && stile init", i), text("profiles: %s\n", signs[i][1]));
        assert_prints(run("grep -o '^use = [a-z]*' %zu/stile.policy", i), text("use = %s\n", signs[i][1]));
    }
}

TEST(a_mixed_project_gets_each_profile_once_with_the_file_that_showed_it)
{
    write_file("server/go.mod", "");
    write_file("a.py", "");
    write_file("b.py", "");
    assert_out_has(run("stile init"), "profiles: python, go\n");
    assert_contains(read_file("stile.policy"), "# found server/go.mod\n");
}

TEST(dependencies_and_linked_directories_are_not_taken_for_the_project)
{
    write_file("node_modules/setup.py", "");
    write_file("vendor/go.mod", "");
    write_file("../outside/Cargo.toml", "");
    assert_int_equal(symlink(scratch.outside, "link"), 0);
    assert_lacks(lines_after_init(), "use =");
}

TEST(a_file_name_cannot_add_a_line_to_the_policy)
{
    write_file("x\nnetwork = on\n\033[2J.py", "");
    assert_contains(lines_after_init(), "use = python\n");
    assert_lacks(active_lines(), "network");
    assert_lacks(read_file("stile.policy"), "\033");
}

TEST(the_commented_example_is_a_valid_policy_once_uncommented)
{
    write_script("deploy.sh", "#!/bin/sh\necho \"$1 ${#DEPLOY_TOKEN}\"\n");
    assert_status(run("stile init && sed -i -E -e '/^# connect/d' -e '/^# .secret/,$s/^#//' stile.policy"), 0);
    assert_status(run("stile pin && stile trust"), 0);
    assert_prints(run("DEPLOY_TOKEN=12345678 stile -- ./deploy.sh staging"), "staging 8\n");
}

TEST(init_never_overwrites_a_file_nor_writes_through_a_link)
{
    write_file("stile.policy", "mine\n");
    assert_refused(run("stile init"), 125, "never overwrites");
    assert_file("stile.policy", "mine\n");
    assert_refused(run("ln -sf $OUTSIDE/absent stile.policy && stile init"), 125, "never overwrites");
    assert_absent("../outside/absent");
}

USER_TEST(a_directory_that_cannot_be_written_is_named)
{
    assert_refused(run("chmod 555 . && stile init"), 125, text("cannot write %s/stile.policy", scratch.project));
}

TEST(init_refuses_the_home_and_what_lies_above_it)
{
    assert_refused(run("cd $HOME && stile init"), 125, "project's own directory");
    assert_refused(run("cd $SCRATCH && stile init"), 125, "project's own directory");
    assert_absent("../home/stile.policy");
    assert_absent("../stile.policy");
}

TEST(init_refuses_the_home_even_when_stile_keeps_nothing_there)
{
    setenv("XDG_CONFIG_HOME", text("%s/config", scratch.outside), 1);
    setenv("XDG_STATE_HOME", text("%s/state", scratch.outside), 1);
    assert_refused(run("cd $HOME && stile init"), 125, "project's own directory");
    assert_absent("../home/stile.policy");
}

TEST(what_runs_later_outside_is_protected_and_dotenv_is_hidden)
{
    static const char *const names[] = {".git/hooks/pre-commit", ".git/config", ".claude/settings.json", ".mcp.json",
                                        "stile.policy"};
    need_namespaces();
    for (size_t i = 0; i + 1 < LENGTH_OF(names); i++)
        write_file(names[i], "");
    write_file(".git/HEAD", "");
    write_file(".env", "TOKEN=hidden\n");
    assert_status(run("stile init"), 0);
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        assert_probe(run("stile --exec $BIN -- probe append %s", names[i]), "EROFS");
    assert_probe(run("stile --exec $BIN -- probe append .git/HEAD"), "ok");
    assert_probe(run("stile --exec $BIN -- probe read .env"), "EACCES");
    assert_never_shows(assert_status(run("stile check"), 0), "warning");
}

TEST(a_virtualenv_called_dotenv_stays_usable_and_links_do_not_break_the_launch)
{
    write_file(".env/pyvenv.cfg", "home\n");
    write_file("shared.json", "{}\n");
    assert_status(run("ln -s $OUTSIDE .claude && ln shared.json .mcp.json && stile init"), 0);
    assert_prints(run("stile -- cat .env/pyvenv.cfg"), "home\n");
    assert_prints(run("grep -c '^# protect = .*a link cannot be covered' stile.policy"), "2\n");
}

TEST(where_namespaces_are_forbidden_the_holes_are_comments_and_commands_run)
{
    write_file(".git/config", "");
    const char *forbidding = text("probe without_call %d $BIN/stile", SYS_unshare);
    assert_out_has(assert_status(run("%s init", forbidding), 0), "forbids user namespaces");
    assert_contains(read_file("stile.policy"), "\n# protect = .git/config");
    assert_lacks(active_lines(), "protect");
    assert_lacks(active_lines(), "hide");
    assert_out_has(assert_status(run("%s -- echo ran", forbidding), 0), "ran\n");
}

static const char *enter_worktree(void)
{
    make_repository("../main");
    assert_status(run("git -C ../main worktree add -q $PROJECT"), 0);
    return text("%s/main/.git", scratch.top);
}

TEST(a_worktree_gets_its_repository_and_not_the_main_checkout)
{
    const char *repository = enter_worktree();
    assert_out_has(run("stile init"), repository);
    assert_contains(active_lines(), text("write = %s\n", repository));
    assert_prints(run("stile -c 'echo new > file && git commit -qam Second && git branch topic && git gc -q'"), "");
    assert_prints(run("git -C ../main log --format=%%s topic"), "Second\nFirst\n");
    assert_err_has(assert_fails(run("stile -- cat ../main/file")), "Permission denied");
}

TEST(a_worktree_cannot_change_its_hooks_its_config_or_its_git_file)
{
    need_namespaces();
    enter_worktree();
    assert_status(run("stile init"), 0);
    assert_probe(run("stile --exec $BIN -- probe write ../main/.git/hooks/pre-commit"), "EROFS");
    assert_probe(run("stile --exec $BIN -- probe append ../main/.git/config"), "EROFS");
    assert_probe(run("stile --exec $BIN -- probe append .git"), "EROFS");
    assert_probe(run("stile --exec $BIN -- probe append ../main/.git/description"), "ok");
}

TEST(a_worktree_cannot_lead_git_to_another_config_by_its_commondir)
{
    need_namespaces();
    enter_worktree();
    assert_status(run("stile init"), 0);
    assert_probe(run("stile --exec $BIN -- probe write ../main/.git/worktrees/project/commondir"), "EROFS");
}

TEST(a_forged_commondir_does_not_widen_the_grant)
{
    const char *repository = enter_worktree();
    write_file(text("%s/worktrees/project/commondir", repository), "%s/main\n", scratch.top);
    assert_lacks(lines_after_init(), "write =");
}

TEST(a_submodule_gets_its_own_repository_and_not_its_parents)
{
    make_repository("../library");
    make_repository(".");
    assert_status(run("git -c protocol.file.allow=always submodule -q add $SCRATCH/library library"), 0);
    assert_int_equal(chdir("library"), 0);
    assert_contains(lines_after_init(), text("write = %s/.git/modules/library\n", scratch.project));
    assert_prints(run("stile -c 'echo new > file && git commit -qam Second && git log -1 --format=%%s'"), "Second\n");
    assert_err_has(assert_fails(run("stile -- cat ../.git/HEAD")), "Permission denied");
}

TEST(a_forged_git_file_grants_nothing)
{
    make_repository("../main");
    assert_status(run("git -C ../main worktree add -q ../other"), 0);
    write_file("forged/gitdir", "%s/.git\n", scratch.project);
    write_file("forged/commondir", "%s\n", scratch.outside);
    const char *const targets[] = {
        "../main/.git", "../main/.git/worktrees/other", scratch.outside, "forged", "absent", ""};
    for (size_t i = 0; i < LENGTH_OF(targets); i++) {
        write_file(".git", "gitdir: %s\n", targets[i]);
        assert_lacks(lines_after_init(), "write =");
    }
}

TEST(a_git_file_rewritten_after_init_changes_no_grant)
{
    make_repository("../main");
    assert_status(run("stile init && git -C ../main worktree add -q ../other && cp ../other/.git .git"), 0);
    write_file("../main/.git/worktrees/other/gitdir", "%s/.git\n", scratch.project);
    assert_err_has(assert_fails(run("stile -- cat ../main/.git/HEAD")), "Permission denied");
    assert_contains(lines_after_init(), "write =");
    assert_prints(run("stile -- cat ../main/.git/HEAD"), "ref: refs/heads/main\n");
}
