/* Dotenv files as people write them. */
#include "unit.h"

#include "policy/language/dotenv.h"

static struct assignment *assignments;

static bool reads(struct bytes source)
{
    return dotenv_parse(arena, "e", source, &assignments, &err);
}

/* Each assignment as LINE:NAME<VALUE>. */
static const char *read_all(const char *source)
{
    const char *all = "";
    assert_ok(reads(exactly(source)));
    FOR_EACH (each, assignments)
        all = text("%s%u:%s<%s>", all, each->origin.line, each->name, each->value);
    return all;
}

TEST(comments_blank_lines_a_mark_and_crlf_are_passed_over)
{
    assert_text(read_all(""), "");
    assert_text(read_all("\xef\xbb\xbf# a\r\n\r\n  B = c d  \r\n\t# e\r\nF=g"), "3:B<c d>5:F<g>");
}

TEST(export_is_dropped_but_may_start_a_name)
{
    assert_text(read_all("export A=b\nexport\tC='d'\nexported=e\nexport=f"), "1:A<b>2:C<d>3:exported<e>4:export<f>");
}

TEST(a_bare_value_keeps_equals_signs_hashes_quotes_and_dollars)
{
    assert_text(read_all("A=b==\nC=d#e # f\nG=#h\nI= # j\nK="), "1:A<b==>2:C<d#e>3:G<#h>4:I<>5:K<>");
    assert_text(read_all("a.b-1=it's \"$C\" ${D} \\n"), "1:a.b-1<it's \"$C\" ${D} \\n>");
}

TEST(only_double_quotes_know_escapes)
{
    assert_text(read_all("A=\" \\n\\r\\t\\\"\\\\\\$ \\q # $B\" # c"), "1:A< \n\r\t\"\\$ \\q # $B>");
    assert_text(read_all("A='\\n \"b\" \\'\nC=''"), "1:A<\\n \"b\" \\>2:C<>");
}

TEST(a_quoted_value_may_span_lines_and_later_lines_keep_their_numbers)
{
    assert_text(read_all("A=\"b\r\n\r\n# c\r\nD=e\"\r\nF='g\nh'\nA=i"), "1:A<b\n\n# c\nD=e>5:F<g\nh>7:A<i>");
}

TEST(an_error_gives_the_line_and_none_of_its_text)
{
    const struct {
        struct bytes source;
        const char *words;
    } cases[] = {
        {BYTES("A=b\nhunter2\n"), "e:2: expected NAME=VALUE"},
        {BYTES("=hunter2"), "e:1: expected NAME=VALUE"},
        {BYTES("2hunter2=a"), "e:1: expected NAME=VALUE"},
        {BYTES("A: hunter2"), "e:1: expected NAME=VALUE"},
        {BYTES("\nA=\"hunter2\n\n"), "e:2: the quote that opens this value is never closed"},
        {BYTES("A=\"hunter2\\\""), "e:1: the quote"},
        {BYTES("A='a\nb'hunter2"), "e:2: text follows the quote"},
        {BYTES("\nA=hunter2\0"), "e:2: a NUL byte"},
        {BYTES("A=hunter2\rB=c"), "e:1: a carriage return"},
        {BYTES("\xff\xfeh\0"), "UTF-16"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_false(reads(cases[i].source));
        assert_null(strstr(err.text, "hunter"));
        assert_error(false, cases[i].words);
    }
}

TEST(a_dotenv_file_holds_1_mib_and_10000_entries)
{
    assert_ok(reads(exactly(text("A=%s", repeated("b", (1 << 20) - 2)))));
    assert_int_equal(strlen(assignments->value), (1 << 20) - 2);
    assert_error(reads(exactly(repeated("#", (1 << 20) + 1))), "e: the file is larger than the limit of 1 MiB");
    assert_ok(reads(exactly(repeated("A=b\n#\n", 10000))));
    assert_error(reads(exactly(repeated("A=b\n", 10001))), "e:10001: more entries than the limit of 10,000");
}
