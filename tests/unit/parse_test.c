/* The policy file's syntax, its limits, and the rules that span lines. */
#include "unit.h"

#define HIGH "[program a]\npath = a\ntier = high\n"

static const char *value_of(const char *source)
{
    const struct entry *entry = parsed(source)->top.entries;
    assert_non_null(entry);
    assert_null(entry->after);
    return entry->text;
}

TEST(an_empty_policy_and_one_of_comments_have_no_entries)
{
    assert_null(parsed("")->top.entries);
    assert_null(parsed("\n \t\n# root = a\n; root = b\n  # c\n")->top.entries);
}

TEST(marks_line_ends_blanks_and_letter_case_change_nothing)
{
    static const char *const forms[] = {
        "root = Dir\n", "root=Dir", "\xef\xbb\xbfroot = Dir\n", "root = Dir\r\n", " \troot\t=\tDir \t\n", "ROOT = Dir",
    };
    for (size_t i = 0; i < COUNT(forms); i++)
        assert_text(value_of(forms[i]), "Dir");
}

TEST(a_comment_starts_only_at_a_hash_after_a_blank)
{
    assert_text(value_of("root = a # b"), "a");
    assert_text(value_of("root = a\t#b"), "a");
    assert_text(value_of("root = a#b"), "a#b");
    assert_text(value_of("root = a ; b"), "a ; b");
    assert_text(value_of("root = a=b c"), "a=b c");
}

TEST(quotes_round_a_whole_value_are_dropped_and_nothing_is_expanded)
{
    assert_text(value_of("root = \" a # b \" # c"), " a # b ");
    assert_text(value_of("root = 'it's'"), "it's");
    assert_text(value_of("root = it's"), "it's");
    assert_text(value_of("root = \"$HOME/\\n\""), "$HOME/\\n");
    assert_text(value_of("set = A = \"b # c\""), "A=b # c");
    assert_text(value_of("set = 'A=b c'"), "A=b c");
    assert_text(value_of("set = A="), "A=");
    assert_error(parse("root = \"a", NULL), "p:1: the quote");
    assert_error(parse("root = \"a\" b", NULL), "p:1: the quote");
    assert_error(parse("set = A='b", NULL), "p:1: the quote");
}

TEST(the_dash_of_an_optional_path_may_stand_inside_or_before_its_quotes)
{
    static const char *const forms[] = {"read = -a b", "read = -\"a b\"", "read = '-a b'"};
    for (size_t i = 0; i < COUNT(forms); i++) {
        assert_text(value_of(forms[i]), "a b");
        assert_true(parsed(forms[i])->top.entries->optional);
    }
    assert_false(parsed("read = ./-a")->top.entries->optional);
}

TEST(repeated_keys_keep_their_order_and_their_lines)
{
    const struct section *top = &parsed("read = a\n\nwrite = b\nread = c\n")->top;
    const struct entry *first = top->first[KEY_READ];
    assert_text(first->text, "a");
    assert_text(first->after->text, "b");
    assert_text(first->next->text, "c");
    assert_null(first->next->next);
    assert_text(origin_text(arena, &first->next->origin), "p:4");
}

TEST(sections_are_visited_as_baseline_top_programs_and_secrets)
{
    struct policy *policy = parsed("[secret S]\nenv = E\n[PROGRAM \"a b\"] # c\npath = a\n[ secret T ]\nenv = F\n"
                                   "[program S]\npath = b\n");
    const char *names = "";
    FOR_EACH_SECTION (section, policy)
        names = text("%s%s,", names, section->name ? section->name : section == &policy->top ? "top" : "baseline");
    assert_text(names, "baseline,top,a b,S,S,T,");
    assert_ptr_equal(table_get(&policy->secret_variables, "F"), policy->secrets->next);
    assert_false(policy->has_high_tier || policy->confirms);
    policy = parsed(HIGH "confirm = yes");
    assert_true(policy->has_high_tier && policy->confirms);
}

TEST(a_malformed_line_is_an_error_with_its_number)
{
    assert_error(parse("\nroot\n", NULL), "p:2: expected 'key = value'");
    assert_error(parse("= a", NULL), "p:1: expected 'key = value'");
    assert_error(parse("root = a\n#\nroot = b", NULL), "p:3: 'root' is already set on line 1");
    static const char *const headers[] = {"[program",     "[program]", "[program a b]", "[program a] b", "[program '']",
                                          "[program 'a]", "[]"};
    for (size_t i = 0; i < COUNT(headers); i++)
        assert_error(parse(headers[i], NULL), "p:1: expected [program NAME] or [secret NAME]");
    assert_error(parse(HIGH HIGH, NULL), "p:4: [program a] already starts on line 1");
}

TEST(a_misspelt_key_or_section_gets_a_suggestion)
{
    assert_error(parse("raed = a", NULL), "unknown key 'raed'; did you mean 'read'?");
    assert_error(parse("env_file = a", NULL), "did you mean 'env-file'?");
    assert_error(parse("net = on", NULL), "did you mean 'network'?");
    assert_error(parse(HIGH "secrets = S", NULL), "did you mean 'secret'?");
    assert_error(parse("teir = high", NULL), "unknown key 'teir'; stile.policy(5)");
    assert_error(parse(text("%s = a", repeated("read", 20)), NULL), "stile.policy(5)");
    assert_error(parse("[secrets S]", NULL), "did you mean 'secret'?");
    assert_error(parse("[prog a]", NULL), "did you mean 'program'?");
}

TEST(a_key_in_the_wrong_section_is_told_where_it_belongs)
{
    assert_error(parse(HIGH "root = .", NULL), "p:4: 'root' belongs at the top level");
    assert_error(parse("tier = high", NULL), "'tier' belongs in a [program NAME]");
    assert_error(parse("deliver = file", NULL), "'deliver' belongs in a [secret NAME]");
}

TEST(control_bytes_and_utf_16_are_errors_even_in_comments)
{
    const struct bytes utf16[] = {BYTES("\xff\xfer\0"), BYTES("\xfe\xff\0r"), BYTES("r\0o\0"), BYTES("\0r\0o")};
    struct policy policy;
    for (size_t i = 0; i < COUNT(utf16); i++)
        assert_error(policy_parse(arena, "p", utf16[i], &policy, &err), "UTF-16");
    assert_error(policy_parse(arena, "p", BYTES("root = a\0b"), &policy, &err), "p:1: control byte 0x00 in column 9");
    assert_error(parse("\n# \x1b[2K", NULL), "p:2: control byte 0x1b in column 3");
    assert_error(parse("root = \x7f", NULL), "0x7f");
    assert_error(parse("# a\rwrite = /", NULL), "lines must end in LF or CRLF");
}

TEST(each_limit_holds_to_the_byte_and_to_the_entry)
{
    assert_ok(parse(repeated("\n", 1 << 20), NULL));
    assert_error(parse(repeated("\n", (1 << 20) + 1), NULL), "p: the file is larger than the limit of 1 MiB");
    assert_ok(parse(text("%s\r\n", repeated("#", 8192)), NULL));
    assert_error(parse(text("\n%s", repeated("#", 8193)), NULL), "p:2: the line is longer than the limit of 8 KiB");
    assert_ok(parse(repeated("read = a\n# b\n", 10000), NULL));
    assert_error(parse(repeated("read = a\n", 10001), NULL), "p:10001: more entries than the limit of 10,000");
}

TEST(a_secret_needs_a_source_and_a_variable)
{
    assert_error(parse("[secret S]\nas = T", NULL), "p:1: secret S has no source");
    assert_error(parse("[secret a-b]\nenv = E", NULL), "add 'as = NAME'");
    assert_text(secret_variable(parsed("[secret a-b]\nenv = E\nas = AB")->secrets), "AB");
    assert_error(parse("[secret S]\nenv = E*", NULL), "p:2: a secret's 'env' names one variable");
    assert_error(parse("[secret S]\ncommand = op read", NULL), "p:2: 'command' must start with a program's absolute");
    assert_error(parse("[secret S]\ncommand =", NULL), "absolute path");
    assert_ok(parse("[secret S]\ncommand = /bin/op\ncommand = ~/op\nfile = a\ndotenv = -b", NULL));
}

TEST(only_a_high_tier_program_names_a_secret_that_exists_once_for_each_variable)
{
    assert_ok(parse(HIGH "secret = S\n[secret S]\nenv = E", NULL));
    assert_error(parse("[program a]\ntier = low", NULL), "p:1: program a has no 'path'");
    assert_error(parse("[secret S]\nenv = E\n[program a]\npath = a\nsecret = S", NULL), "p:5: only a high-tier");
    assert_error(parse(HIGH "secret = s\n[secret S]\nenv = E", NULL),
                 "p:4: there is no [secret s] section; did you mean 'S'?");
    assert_error(parse(HIGH "secret = TOKEN\n[secret S]\nenv = E", NULL), "p:4: there is no [secret TOKEN]");
    assert_text(section_guess(arena, parsed(HIGH)->programs, "deploy"), "");
    assert_error(parse(HIGH "secret = S\nsecret = T\n[secret S]\nenv = E\n[secret T]\nenv = F\nas = S", NULL),
                 "p:5: program a already gets the variable S from line 4");
}

TEST(a_written_line_reads_back_as_its_value_or_is_not_written)
{
    static const char *const values[] = {"/a", "/a b", "/a #b", "/it's", "/say \"a\"", "/ends ", "/\xc3\xa9"};
    for (size_t i = 0; i < COUNT(values); i++)
        assert_text(value_of(value_line(arena, "read", values[i])), values[i]);
    assert_text(value_line(arena, "read", "/a"), "read = /a");
    assert_null(value_line(arena, "read", ""));
    assert_null(value_line(arena, "read", "/a\nwrite = /"));
    assert_null(value_line(arena, "read", "/' #\" #"));
    assert_null(value_line(arena, "read", repeated("/", 8192)));
}
