/* `-c STRING` means what it means to bash, whether or not a shell runs it. */
#include "e2e/allowlist.h"

#define SHOW_ARGUMENTS "#!/bin/sh\nprintf '<%s>' \"$@\"\necho \"$TOKEN\" >&2\n"

/* Checks that the program gets the arguments that bash would give it, and returns stderr. */
static const char *compare_with_bash(const char *rest)
{
    const char *line = text("./deploy.sh %s", rest);
    struct result bash = run_words("bash", "-c", line);
    struct result stile = assert_status(run_words("stile", "-c", line), bash.status);
    if (strcmp(stile.out, bash.out) != 0)
        fail_test("bash printed %s\n%s", bash.out, describe(stile));
    return stile.err;
}

TEST(quoted_words_reach_a_listed_program_as_bash_would_pass_them)
{
    const char *const rests[] = {
        "'' \"\" a''b",
        "'it'\\''s' \"it's\" 'say \"x\"' \"say \\\"x\\\"\"",
        "'two\nlines' \"and\ntwo\"",
        "'$HOME `x` *;|&<>(){}~#' \"*;|&<>(){}~#\" \"\\$HOME \\`x\\`\"",
        "a\\ b \\$x \\* \\\\ \"\\a\\\\\" '\\'",
        "a#b a=b ! % ^ , } ] é\tafter-a-tab",
        "'2>&1'",
        "'x 2>&1' \"y 2>&1\"",
    };
    list_deploy_script(SHOW_ARGUMENTS, "", "args = ...");
    for (size_t i = 0; i < LENGTH_OF(rests); i++)
        assert_string_equal(compare_with_bash(rests[i]), DEPLOY_TOKEN "\n");
}

TEST(words_that_bash_would_change_are_left_to_bash_without_the_secret)
{
    const char *const rests[] = {"*.sh",   "{a,b}",    "d?ploy.sh",  "[d]eploy.sh", "$'a\\tb'", "\"$((1+1))\"",
                                 "a # b",  "a\\\nb",   "\"a\\\nb\"", "a\\",         "a\\ ",     "a2>&1",
                                 "a 1>&2", "a 2>&1 b", "'open",      "a\\ 2>&1",    "'a 2>&1"};
    list_deploy_script(SHOW_ARGUMENTS, "", "args = ...");
    for (size_t i = 0; i < LENGTH_OF(rests); i++)
        assert_lacks(compare_with_bash(rests[i]), DEPLOY_TOKEN);
}

TEST(a_string_keeps_the_callers_input_and_reports_its_signal)
{
    fence("");
    assert_prints(run("echo typed | stile -c 'read -r line; echo \"$0 $# $line\"'"), "bash 0 typed\n");
    assert_int_equal(run_words("stile", "-c", "kill -TERM $$").signal, SIGTERM);
    assert_status(run_words("stile", "-c", "no-such-command"), 127);
}

TEST(a_string_of_100_kilobytes_arrives_whole)
{
    enum { SIZE = 100000 };
    list_deploy_script(SHOW_ARGUMENTS, "", "args = ...");
    const char *word = memset(test_memory(SIZE + 1), 'x', SIZE);
    assert_prints(run_words("stile", "-c", text("echo '%s' | wc -c", word)), "100001\n");
    assert_string_equal(compare_with_bash(word), DEPLOY_TOKEN "\n");
}

TEST(a_string_runs_in_sh_where_there_is_no_bash)
{
    skip_unless(namespaces_work(), "mount namespaces");
    fence("");
    assert_prints(run("unshare -rm sh -ec 'for shell in /bin/bash /usr/bin/bash /usr/local/bin/bash; do\n"
                      "    [ ! -e $shell ] || mount --bind $OUTSIDE/file $shell\n"
                      "done; stile -c \"echo \\$0\"'"),
                  "sh\n");
}
