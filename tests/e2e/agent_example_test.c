/* The hook of examples/agent, installed as its README says. A shell stands in for Claude Code. */
#include "e2e/allowlist.h"

NEEDS_SOURCE(examples)

#define EXAMPLE "$SOURCE/examples/agent"
/* The command in settings.json, and the same with the tests' stile as the hook's second argument. */
#define SETTING "jq -r '.hooks.PreToolUse[0].hooks[0].command' " EXAMPLE "/settings.json"
#define SETTING_WITH_STILE SETTING " | sed 's/ ||/ $BIN\\/stile ||/'"

static void install_hook(void)
{
    need_program("jq");
    assert_prints(run("install -D " EXAMPLE "/hook.sh ~/.config/stile/hook.sh"), "");
    setenv("CLAUDE_PROJECT_DIR", scratch.project, 1);
    setenv("HOOK", first_line_of(run(SETTING_WITH_STILE)), 1);
}

static struct result call_hook(const char *input)
{
    write_file(text("%s/input", scratch.top), "%s", input);
    return run("sh -c \"$HOOK\" <$SCRATCH/input");
}

static const char *input_for(const char *command)
{
    char *quoted = test_memory(6 * strlen(command) + 1);
    for (char *end = quoted; *command; command++) {
        bool special = (unsigned char)*command < ' ' || *command == '"' || *command == '\\';
        end += sprintf(end, special ? "\\u%04x" : "%c", *command);
    }
    return text("{\"hook_event_name\":\"PreToolUse\",\"tool_name\":\"Bash\",\"tool_input\":{\"command\":\"%s\"}}",
                quoted);
}

static const char *rewritten(const char *command)
{
    const char *output = assert_status(call_hook(input_for(command)), 0).out;
    const char *filter = "$output.hookSpecificOutput.updatedInput.command";
    return assert_status(run_words("jq", "-nj", "--argjson", "output", output, filter), 0).out;
}

static struct result run_through_hook(const char *command)
{
    return run_words("bash", "-c", rewritten(command));
}

static void assert_blocked(struct result result, const char *reason)
{
    assert_string_equal(assert_err_has(assert_status(result, 2), reason).out, "");
}

TEST(the_hook_changes_the_command_alone_and_makes_no_permission_decision)
{
    install_hook();
    fence("");
    assert_prints(
        call_hook("{\"session_id\":\"s\",\"cwd\":\"/\",\"permission_mode\":\"default\",\"tool_name\":\"Bash\","
                  "\"hook_event_name\":\"PreToolUse\",\"tool_input\":{\"command\":\"npm test\","
                  "\"description\":\"Test\",\"timeout\":120000,\"run_in_background\":true}}"),
        text("{\"hookSpecificOutput\":{\"hookEventName\":\"PreToolUse\",\"updatedInput\":{\"command\":"
             "\"'%s/stile' -p '%s/stile.policy' -c 'npm test'\","
             "\"description\":\"Test\",\"timeout\":120000,\"run_in_background\":true}}}\n",
             scratch.bin, scratch.project));
}

TEST(a_command_full_of_quotes_and_newlines_does_what_it_would_without_the_hook)
{
    const char *const commands[] = {
        "echo 'single' \"double\" it\\'s \"it's\" 'a \"b\"' '' ''\\'''",
        "cat <<'END'\n$HOME `date` 'x' \"y\" \\n \\\n\nEND\necho \"two\nlines\"\n\n",
        "x=$(printf '%s' \"a  'b'\"); echo \"$x\" `echo c` $'\\t\\x27' \\\n  more # it's a comment",
        "printf '%s\\n' '\\(.)' '\t\r\033[0m' 'é 日本 😀' '!!' {a,b} | cat; exit 3",
        "",
    };
    install_hook();
    fence("");
    for (size_t i = 0; i < LENGTH_OF(commands); i++) {
        struct result bare = run_words("bash", "-c", commands[i]);
        const char *line = rewritten(commands[i]);
        assert_string_equal(bare.err, "");
        assert_string_equal(assert_status(run_words("bash", "-c", line), bare.status).out, bare.out);
        need_program("zsh");
        assert_string_equal(assert_status(run_words("zsh", "-fc", line), bare.status).out, bare.out);
    }
}

TEST(no_part_of_a_command_runs_outside_the_fence)
{
    const char *const commands[] = {
        "true\ntouch ../outside/made",
        "echo \"$(touch ../outside/made)\"",
        "true >../outside/made",
        "echo \\'; touch ../outside/made; echo \\'",
        "stile --version; touch ../outside/made",
    };
    install_hook();
    for (size_t i = 0; i < LENGTH_OF(commands); i++) {
        fence("");
        const char *line = rewritten(commands[i]);
        assert_err_has(run_words("bash", "-c", line), "Permission denied");
        assert_absent("../outside/made");
        fence("write = ../outside");
        assert_status(run_words("bash", "-c", line), 0);
        assert_int_equal(unlink("../outside/made"), 0);
    }
}

TEST(the_named_policy_applies_wherever_the_shell_is_and_whatever_the_project_is_called)
{
    const char *project = text("%s/it's a \"$project\"", scratch.top);
    install_hook();
    write_file(text("%s/stile.policy", project), "root = .\n");
    write_file(text("%s/sub/stile.policy", project), "root = /\n");
    setenv("CLAUDE_PROJECT_DIR", project, 1);
    assert_status(run("stile trust \"$CLAUDE_PROJECT_DIR/stile.policy\""), 0);
    assert_int_equal(chdir(text("%s/sub", project)), 0);
    assert_prints(run_through_hook("echo \"$STILE_ROOT\"; pwd"), text("%s\n%s/sub\n", project, project));
}

TEST(a_listed_program_gets_its_secret_through_the_hook)
{
    install_hook();
    list_deploy_script(REVIEWED_SCRIPT, "", "args = *");
    assert_prints(run_through_hook("./deploy.sh \"it's\" 2>&1"), "reviewed [" DEPLOY_TOKEN "] it's\n");
}

TEST(a_change_of_directory_lasts_for_one_command)
{
    install_hook();
    fence("");
    make_directory("sub");
    assert_prints(run_words("bash", "-c", text("%s; pwd", rewritten("cd sub && pwd"))),
                  text("%s/sub\n%s\n", scratch.project, scratch.project));
}

TEST(input_that_the_hook_cannot_rewrite_blocks_the_call)
{
    const char *const inputs[] = {"",
                                  "{",
                                  "[]",
                                  "{\"tool_input\":{}}",
                                  "{\"tool_input\":{\"command\":[\"ls\"]}}",
                                  "{\"tool_input\":{\"command\":\"a\\u0000b\"}}"};
    install_hook();
    fence("");
    setenv("HOOK", "~/.config/stile/hook.sh $PROJECT/stile.policy $BIN/stile", 1);
    for (size_t i = 0; i < LENGTH_OF(inputs); i++)
        assert_blocked(call_hook(inputs[i]), "was not run");
}

TEST(a_missing_policy_launcher_parser_or_hook_blocks_the_call)
{
    install_hook();
    assert_blocked(call_hook(input_for("ls")), "absolute path of a policy");
    fence("");
    assert_status(call_hook(input_for("ls")), 0);
    assert_blocked(run(EXAMPLE "/hook.sh stile.policy $BIN/stile"), "absolute path of a policy");
    assert_blocked(run(EXAMPLE "/hook.sh $PROJECT/stile.policy $BIN/absent"), "second argument");
    assert_blocked(
        run("sed s,^PATH=.*,PATH=/absent, " EXAMPLE "/hook.sh >hook; sh hook $PROJECT/stile.policy $BIN/stile"), "jq");
    remove_tree(scratch.config);
    assert_blocked(call_hook(input_for("ls")), "hook.sh");
}

TEST(the_hook_takes_no_program_from_the_callers_path)
{
    install_hook();
    fence("");
    write_script(".venv/bin/jq", "#!/bin/sh\ntouch $OUTSIDE/made\n");
    write_script(".venv/bin/stile", "#!/bin/sh\n");
    setenv("PATH", text("%s/.venv/bin:%s", scratch.project, getenv("PATH")), 1);
    assert_out_has(call_hook(input_for("ls")), "-c 'ls'");
    assert_never_shows(run(EXAMPLE "/hook.sh $PROJECT/stile.policy <$SCRATCH/input"), ".venv");
    assert_absent("../outside/made");
}
