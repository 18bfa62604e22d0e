/* What the first bytes of an executable say. */
#include "unit.h"

#include "policy/plan/script.h"

static struct script script;

static bool reads(const char *head)
{
    return script_parse(arena, exactly(head), &script);
}

TEST(the_first_line_names_an_interpreter_and_at_most_one_argument)
{
    static const char *const cases[][3] = {
        {"#!/bin/sh\n-e", "/bin/sh", NULL},
        {"#! \t/bin/sh \t", "/bin/sh", NULL},
        {"#!/bin/awk  -v 'a b'  -f \n", "/bin/awk", "-v 'a b'  -f"},
        {"#!/bin/sh\r\n", "/bin/sh\r", NULL},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_true(reads(cases[i][0]));
        assert_text(script.interpreter, cases[i][1]);
        assert_text(script.argument, cases[i][2]);
        assert_null(script.command);
    }
}

TEST(the_command_of_env_is_found_past_its_options_and_variables)
{
    static const char *const cases[][2] = {
        {"node", "node"}, {"-S deno run", "deno"}, {"-Sbash -e", "bash"}, {"-S -i -u A B=c 'my sh'", "my sh"},
        {"-S A=b", NULL}, {"-S 'open", NULL},      {"-u", NULL},          {"", NULL},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_true(reads(text("#!/usr/bin/env %s\n", cases[i][0])));
        assert_text(script.command, cases[i][1]);
    }
}

TEST(a_script_is_a_shell_script_when_sh_or_bash_reads_it)
{
    assert_true(reads("#!/bin/bash -e\n") && script.shell);
    assert_true(reads("#!/usr/bin/env /bin/dash\n") && script.shell);
    assert_true(reads("#!/usr/bin/env python3\n") && !script.shell);
    assert_true(reads("#!/bin/zsh\n") && !script.shell);
}

TEST(text_with_no_first_line_runs_under_sh_and_a_binary_under_nothing)
{
    static const char *const texts[] = {"", "#", "echo\n", " #!/bin/zsh\n"};
    for (size_t i = 0; i < COUNT(texts); i++) {
        assert_true(reads(texts[i]) && script.shell);
        assert_text(script.interpreter, "/bin/sh");
    }
    assert_true(reads("\177ELF") && !script.interpreter && !script.shell);
    assert_true(script_parse(arena, BYTES("MZ\0\n"), &script) && !script.interpreter);
}

TEST(a_first_line_that_is_empty_or_longer_than_the_kernel_reads_is_refused)
{
    assert_false(reads("#!"));
    assert_false(reads("#! \t\n/bin/sh"));
    assert_true(reads(text("#!%s\n", repeated("a", 253))));
    assert_false(reads(text("#!%s", repeated("a", 254))));
}

TEST(well_known_interpreters_are_known_with_their_versions)
{
    for (char **name = WORDS("sh", "bash", "env", "python", "python3.12", "perl5.36", "node", "busybox"); *name; name++)
        assert_true(script_is_interpreter(*name));
    for (char **name = WORDS("ssh", "shasum", "deploy.sh", "pythonic", "envsubst", ""); *name; name++)
        assert_false(script_is_interpreter(*name));
}
