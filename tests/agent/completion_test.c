/* The installed completion scripts, in the real shells. */
#include "support/harness.h"

__attribute__((constructor)) static void need_installed_scripts(void)
{
    harness_need_source(INSTALLED_DATA);
}

/* What is typed before Tab, and what its last word then becomes. NULL where nothing is on offer. */
static const struct {
    const char *typed;
    const char *completed;
} cases[] = {
    {"ch", "check"},
    {"--expl", "--explain"},
    {"--env-f", "--env-file"},
    {"--root . tr", "trust"},
    {"--root check tr", "trust"},
    {"--readonly ap", "approve"},
    {"--set A=b:c --network=on wh", "why"},
    {"not", NULL},
    {"--rev", NULL},
    {"trust --rev", "--revoke"},
    {"trust --netw", NULL},
    {"trust not", "notes.txt"},
    {"init --pol", NULL},
    {"check --js", "--json"},
    {"check ch", NULL},
    {"approve --de", "--deny"},
    {"pin not", "notes.txt"},
    {"why co", "connect"},
    {"why read not", "notes.txt"},
    {"why connect not", NULL},
    {"fs res", "resolve"},
    {"fs --pol", "--policy"},
    {"fs write --pr", "--private"},
    {"fs write --new not", "notes.txt"},
    {"fs ls --j", "--json"},
    {"fs read --pol", NULL},
    {"fs read -- not", "notes.txt"},
    {"--network lo", "local"},
    {"--network=lo", "--network=local"},
    {"--require meta", "metadata"},
    {"--audit stde", "stderr"},
    {"--audit not", "notes.txt"},
    {"--use pyt", "python"},
    {"--use my", "myown"},
    {"--env XDG_STA", "XDG_STATE_HOME"},
    {"--user roo", "root"},
    {"--timeout not", NULL},
    {"-p not", "notes.txt"},
    {"--policy=not", "--policy=notes.txt"},
    {"--read tw", "two words"},
    {"--root n", "nest"},
    {"--root=n", "--root=nest"},
    {"-C n", "nest"},
    {"-c true --expl", NULL},
    {"-- sha256s", "sha256sum"},
    {"-- ./dep", "./deploy.sh"},
    {"--set A=b check -- sha256s", "sha256sum"},
    {"-- cat not", "notes.txt"},
    {"-- true --expl", NULL},
};

/* Returns the installed data directory. */
static const char *prepare(const char *shell)
{
    need_program(shell);
    write_file("notes.txt", "");
    write_file("two words", "");
    write_script("deploy.sh", "");
    make_directory("nest");
    write_file(text("%s/stile/profiles/myown.policy", scratch.config), "");
    setenv("DATA", text("%s%s", scratch.source, strrchr(INSTALLED_DATA, '/')), 1);
    setenv("TERM", "dumb", 1);
    return getenv("DATA");
}

static const char *last_word(const char *line)
{
    return strrchr(text(" %s", line), ' ') + 1;
}

static void check_case(size_t index, const char *got)
{
    const char *expected = cases[index].completed ? cases[index].completed : last_word(cases[index].typed);
    if (strcmp(got, expected) != 0 && strcmp(got, text("%s/", expected)) != 0)
        fail_test("'stile %s' completed to '%s', not to '%s'", cases[index].typed, got, expected);
}

/* Types a line, Tab and Enter. A function stands in for stile, and shows the last word that it gets. */
static const char *press_tab(struct process *shell, const char *typed)
{
    await_output(shell, "ready>");
    send_input(shell, "stile %s\t\n", typed);
    await_output(shell, "<<");
    size_t from = shell->awaited;
    const char *screen = await_output(shell, ">>");
    return text("%.*s", (int)(shell->awaited - from - 2), screen + from);
}

static struct process *check_on_terminal(const char *command, const char *setup)
{
    write_file("../setup", "%s\nPS1='ready>'\nstile() { echo \"<<${*: -1}>>\"; }\n", setup);
    struct process *shell = start_on_terminal("exec %s", command);
    send_input(shell, ". ../setup\n");
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        check_case(i, press_tab(shell, cases[i].typed));
    return shell;
}

TEST(bash_completes_with_nothing_else_loaded)
{
    prepare("bash");
    check_on_terminal("bash --norc", ". $DATA/bash-completion/completions/stile");
}

TEST(bash_completion_finds_the_script_and_hands_the_command_to_its_own_completion)
{
    setenv("XDG_DATA_DIRS", text("%s:/usr/share", prepare("bash")), 1);
    skip_unless(path_exists("/usr/share/bash-completion/bash_completion"), "bash-completion");
    struct process *shell =
        check_on_terminal("bash --norc", ". /usr/share/bash-completion/bash_completion; complete -W staging ship");
    assert_string_equal(press_tab(shell, "--set A=b -- ship st"), "staging");
}

TEST(zsh_finds_the_script_and_hands_the_command_to_its_own_completion)
{
    prepare("zsh");
    struct process *shell =
        check_on_terminal("zsh -f", "fpath=($DATA/zsh/* $fpath); autoload compinit; compinit -u -D\n"
                                    "_ship() { compadd staging; }; compdef _ship ship");
    assert_string_equal(press_tab(shell, "--set A=b -- ship st"), "staging");
}

/* fish also offers looser matches, which count only where nothing starts with the word. */
static const char *ask_fish(const char *typed)
{
    return text("echo (string match -r -- '^%s[^\\t]*' (complete -C 'stile %s') '%s')[1]\n", last_word(typed), typed,
                last_word(typed));
}

TEST(fish_finds_the_script_and_hands_the_command_to_its_own_completion)
{
    setenv("XDG_DATA_DIRS", prepare("fish"), 1);
    const char *script = "complete -c ship -f -a staging\n";
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        script = text("%s%s", script, ask_fish(cases[i].typed));
    struct result result = run_words("fish", "-c", text("%s%s", script, ask_fish("--set A=b -- ship st")));
    assert_string_equal(result.err, "");
    char *rest = text("%s", result.out);
    for (size_t i = 0; i < LENGTH_OF(cases) && rest; i++)
        check_case(i, strsep(&rest, "\n"));
    assert_non_null(rest);
    assert_string_equal(rest, "staging\n");
}

TEST(every_option_in_the_help_is_in_every_script)
{
    prepare("bash");
    assert_prints(run("stile --help | grep -oE -- '--[a-z][a-z0-9-]+' | sort -u >options; grep -x -- --root options\n"
                      "while read -r option; do\n"
                      "    for script in $DATA/bash-completion/*/stile $DATA/zsh/*/_stile $DATA/fish/*/stile.fish; do\n"
                      "        grep -qw -e \"$option\" -e \"-l ${option#--}\" $script || echo $script lacks $option\n"
                      "    done\n"
                      "done <options"),
                  "--root\n");
}

TEST(the_bash_script_passes_shellcheck)
{
    prepare("shellcheck");
    assert_prints(run("shellcheck $DATA/bash-completion/completions/stile"), "");
}
