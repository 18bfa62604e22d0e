/* Splitting words, and matching arguments and globs. */
#include "unit.h"

#include <fnmatch.h>

static struct words *split(const char *line)
{
    struct words *words = NEW(arena, struct words);
    assert_true(words_split(arena, line, words));
    return words;
}

static bool permits(const char *line, char *const *arguments)
{
    return words_match(split(line), arguments);
}

TEST(words_are_grouped_as_a_shell_groups_them)
{
    static const char *const cases[][2] = {
        {" a \t b ", "a|b"},
        {"'a b' \"c d\"e", "a b|c de"},
        {"a '' b", "a||b"},
        {"a\\ b \\'c", "a b|'c"},
        {"'a\\'", "a\\"},
        {"\"\\\" \\\\ \\$ \\n\"", "\" \\ $ \\n"},
        {"a#b '#c' #d 'e", "a#b|#c"},
        {"$A ~ `b`", "$A|~|`b`"},
        {"a\\", "a\\"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_text(joined(split(cases[i][0])->items), cases[i][1]);
    assert_int_equal(split(" # a")->count, 0);
    assert_false(words_split(arena, "a 'b", &(struct words){0}));
    assert_false(words_split(arena, "\"a\\\"", &(struct words){0}));
}

TEST(words_are_plain_only_where_a_shell_would_do_nothing_but_unquote_them)
{
    assert_true(split("./deploy.sh --tag=v1 'a;$b' \"c|d *\" e\\;f \"\\$g\"")->plain);
    static const char *const lines[] = {"a;b", "a|b",    "a&",    "a<b",     "a>b",       "(a)",  "a $b",
                                        "`a`", "\"$a\"", "\"`\"", "a*",      "a?",        "[ab]", "{a,b}",
                                        "~/a", "a\nb",   "a #b",  "a \\\nb", "\"a\\\nb\""};
    for (size_t i = 0; i < COUNT(lines); i++)
        if (split(lines[i])->plain)
            fail_test("<%s> was taken as plain", lines[i]);
}

TEST(an_args_line_permits_exactly_as_many_arguments_as_it_has_words)
{
    assert_true(permits("", NO_WORDS));
    assert_false(permits("", WORDS("")));
    assert_true(permits("a v*", WORDS("a", "v1 2/3")));
    assert_false(permits("a v*", WORDS("a")));
    assert_false(permits("a v*", WORDS("a", "v1", "v2")));
    assert_false(permits("a v*", WORDS("a v1")));
    assert_false(permits("a", WORDS("A")));
}

TEST(a_last_ellipsis_stands_for_any_rest_unless_it_is_quoted)
{
    assert_true(permits("a ...", WORDS("a")));
    assert_true(permits("a ...", WORDS("a", "--b", "c")));
    assert_false(permits("a ...", WORDS("b")));
    assert_false(permits("a ...", NO_WORDS));
    assert_true(permits("'...'", WORDS("...")));
    assert_false(permits("'...'", WORDS("a")));
}

TEST(a_wildcard_never_matches_a_leading_dash)
{
    static const char *const globs[] = {"*", "?f", "[-]f", "[!a]f", "*-f", "''*"};
    for (size_t i = 0; i < COUNT(globs); i++)
        assert_false(permits(globs[i], WORDS("-f")));
    assert_true(permits("*", WORDS("a-f")));
    assert_true(permits("--tag=*", WORDS("--tag=-f")));
    assert_true(permits("'-'?", WORDS("-f")));
}

TEST(the_quoted_part_of_a_word_matches_only_itself)
{
    assert_true(permits("'*[a]?'*", WORDS("*[a]?b")));
    assert_false(permits("'*'", WORDS("a")));
    assert_false(permits("\\?", WORDS("a")));
    assert_true(permits("'a\\b'", WORDS("a\\b")));
    assert_true(glob_is_literal(split("'*'\\?")->globs[0]));
    assert_false(glob_is_literal(split("'*'?")->globs[0]));
}

static const char *chance_glob(void)
{
    static const char *const parts[] = {"a",    "b",     "-",      "/",    ".",     "]",       "*",      "*",
                                        "?",    "\\*",   "\\\\",   "\\[",  "[ab]",  "[!a]",    "[^b]",   "[a-c]",
                                        "[]a]", "[!]-]", "[a\\]]", "[-a]", "[c-a]", "[*-\\]]", "[\\!a]", "[a-\xff]"};
    const char *glob = "";
    for (size_t count = chance_below(6); count; count--)
        glob = text("%s%s", glob, parts[chance_below(COUNT(parts))]);
    return glob;
}

TEST(globs_agree_with_fnmatch)
{
    size_t matches = 0;
    chance_seed(1);
    for (int round = 0; round < 4000; round++) {
        const char *glob = chance_glob();
        for (int i = 0; i < 25; i++) {
            const char *subject = chance_bytes("aaabbc-/.]*[\\!\xe9", chance_below(6)).data;
            bool expected = fnmatch(glob, subject, 0) == 0;
            if (glob_match(glob, subject) != expected)
                fail_test("fnmatch says %d for <%s> on <%s>", expected, glob, subject);
            matches += expected;
        }
    }
    assert_in_range(matches, 2000, 50000);
}

TEST(an_open_set_and_a_last_backslash_match_themselves)
{
    static const char *const globs[] = {"[", "[a", "[]", "[!", "[a-", "a\\"};
    for (size_t i = 0; i < COUNT(globs); i++) {
        assert_true(glob_match(globs[i], globs[i]));
        assert_false(glob_match(globs[i], "a"));
    }
}

TEST(a_list_of_globs_matches_by_any_whole_member)
{
    assert_true(glob_list_match("TERM LC_* *.key", "TERM"));
    assert_true(glob_list_match("TERM LC_* *.key", "LC_ALL"));
    assert_true(glob_list_match("TERM LC_* *.key", "a.key"));
    assert_false(glob_list_match("TERM LC_* *.key", "TERMINFO"));
    assert_false(glob_list_match("TERM LC_* *.key", ""));
}
