/* The allowlist: which entry a command is, and when it is refused. */
#include "world.h"

#include "policy/plan/match.h"

static const struct program *program;

/* `found` is where the search for words[0] ended. */
static bool runs(const char *source, const char *found, char *const *words)
{
    return match_command(arena, resolved_of(source), words, path_at(found), &program, &err);
}

static const char *entry_for(const char *source, const char *found, char *const *words)
{
    assert_ok(runs(source, found, words));
    return program ? program->name : NULL;
}

TEST(a_program_is_known_by_its_file_whatever_was_typed)
{
    const char *source = "[program deploy]\npath = ./deploy.sh";
    WORLD(.links = WORDS("/home/u/bin/d", "/work/deploy.sh"));
    assert_text(entry_for(source, "/work/deploy.sh", WORDS("./deploy.sh")), "deploy");
    assert_text(entry_for(source, "/home/u/bin/d", WORDS("d")), "deploy");
    assert_text(entry_for(source, "/work/sub/deploy.sh", WORDS("deploy.sh")), NULL);
}

TEST(a_multi_call_binary_is_listed_only_under_the_name_of_the_entry)
{
    const char *source = "[program fetch]\npath = /usr/bin/wget\ntier = high";
    WORLD(.links = WORDS("/usr/bin/wget", "/usr/bin/busybox", "/usr/bin/sh", "/usr/bin/busybox"));
    assert_text(entry_for(source, "/usr/bin/wget", WORDS("wget")), "fetch");
    assert_text(entry_for(source, "/usr/bin/sh", WORDS("sh")), NULL);
    assert_text(entry_for(source, "/usr/bin/busybox", WORDS("busybox", "wget")), NULL);
}

TEST(a_link_planted_at_the_path_of_an_entry_is_refused_and_its_target_stays_unlisted)
{
    const char *source = "[program a]\npath = env\ntier = high";
    WORLD(.links = WORDS("/work/env", "/usr/bin/env", "/bin", "/usr/bin"));
    assert_refusal(runs(source, "/work/env", WORDS("./env")), "p:2: /work/env is a symlink");
    assert_text(entry_for(source, "/bin/env", WORDS("env")), NULL);
}

TEST(with_no_args_line_a_low_program_takes_any_arguments_and_a_high_one_none)
{
    assert_text(entry_for("[program a]\npath = a", "/work/a", WORDS("a", "-b", "c")), "a");
    assert_text(entry_for("[program a]\npath = a\ntier = high", "/work/a", WORDS("a")), "a");
    assert_refusal(runs("[program a]\npath = a\ntier = high", "/work/a", WORDS("a", "")), "permit no arguments");
}

TEST(the_first_entry_whose_file_and_arguments_match_applies_and_otherwise_the_file_is_refused)
{
    const char *source = "[program staging]\npath = a\nargs = staging\nargs = s*\n[program other]\npath = b\n"
                         "[program live]\npath = a\nargs = live --tag v*\nargs = ship";
    assert_text(entry_for(source, "/work/a", WORDS("a", "ship")), "staging");
    assert_text(entry_for(source, "/work/a", WORDS("a", "live", "--tag", "v1")), "live");
    assert_refusal(runs(source, "/work/a", WORDS("a", "live", "b c")),
                   "p:1: program staging is refused with the arguments [live 'b c']: its 'args' lines permit "
                   "[staging], [s*], [live --tag v*], [ship]");
    assert_refusal(runs(source, "/work/a", WORDS("a")), "refused with no arguments");
}

TEST(a_refusal_stays_short_however_long_the_lists_are)
{
    const char *source = text("[program a]\npath = a\n%s", repeated("args = one two three\n", 1000));
    assert_false(runs(source, "/work/a", WORDS("a", repeated("b", 100000))));
    assert_true(strlen(err.text) < 3000);
    assert_refusal(false, "[one two three], and more");
}

TEST(an_unlisted_command_is_refused_only_where_the_policy_says_so)
{
    assert_text(entry_for("unlisted = run", "/usr/bin/ls", WORDS("ls")), NULL);
    assert_refusal(runs("\nunlisted = refuse", "/usr/bin/ls", WORDS("ls")), "p:2: ls is not listed");
    assert_text(entry_for("unlisted = refuse\n[program ls]\npath = /usr/bin/ls", "/usr/bin/ls", WORDS("ls")), "ls");
}

TEST(a_shell_string_mentions_a_high_tier_program_only_where_it_would_run)
{
    const struct resolved_policy *resolved =
        resolved_of("[program low]\npath = build\n[program high]\npath = bin/ship\ntier = high");
    for (char **string = WORDS("ship", "cd a && ./bin/ship;", "shipped|'ship' a", "$(ship)", "A=1 timeout 9 ship",
                               "if ship; then :; fi", "bash -c 'ship a'", "echo \"`ship`\"");
         *string; string++)
        assert_ptr_equal(match_mention(arena, resolved, *string), resolved->policy->programs->next);
    for (char **string = WORDS("", "build", "shipped", "worship", "cat ship/log", "cat ship",
                               "git add 'bin/ship' && ls", "echo a >ship", "A=bin/ship make", "grep -n x ship | head");
         *string; string++)
        assert_null(match_mention(arena, resolved, *string));
}
