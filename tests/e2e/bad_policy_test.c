/* A wrong policy gives FILE:LINE, the cause and exit 125, and a right one works however it was saved. */
#include "e2e/allowlist.h"

enum { LINE_LIMIT = 8 << 10, FILE_LIMIT = 1 << 20, ENTRY_LIMIT = 10000 };

struct fault {
    const char *lines; /* They follow "root = .", so the first is line 2. */
    int line;
    const char *cause;
};

/* Trust would refuse most of these policies, so they lie where they need no record. */
static const char *policy_path(void)
{
    setenv("STILE_POLICY", text("%s/stile/test.policy", scratch.config), 1);
    return getenv("STILE_POLICY");
}

static void assert_stops_at(int line, const char *cause)
{
    struct result result = assert_refused(run_words("stile", "--", "touch", "ran"), 125, cause);
    assert_refused(result, 125, line > 0 ? text("test.policy:%d: ", line) : "test.policy: ");
    assert_string_equal(strchr(result.err, '\n'), "\n");
    assert_absent("ran");
}

static void assert_faults(const struct fault *faults, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        write_file(policy_path(), "root = %s\n%s\n", scratch.project, faults[i].lines);
        assert_stops_at(faults[i].line, faults[i].cause);
    }
}

TEST(a_slip_in_the_syntax_is_named_with_its_line)
{
    const struct fault faults[] = {
        {"\n# note\nraed = /usr", 4, "did you mean 'read'"},
        {"frobnicate = 1", 2, "unknown key 'frobnicate'"},
        {"network on", 2, "key = value"},
        {"network: on", 2, "key = value"},
        {"root = /usr", 2, "already set on line 1"},
        {"read = \"/usr", 2, "quote"},
        {"read =", 2, "needs a value"},
        {"read = /usr\x01", 2, "control byte"},
        {"read = /usr\rnetwork = on", 2, "LF or CRLF"},
        {"tier = high", 2, "[program NAME]"},
        {"[program a]\npath = /bin/true\nunlisted = run", 4, "top level"},
        {"[programm a]", 2, "did you mean 'program'"},
        {"[program]", 2, "[program NAME]"},
        {"[program a\npath = /bin/true", 2, "[program NAME]"},
        {"[program a]\npath = /bin/true\n[program a]", 4, "line 2"},
    };
    assert_faults(faults, LENGTH_OF(faults));
}

TEST(a_bad_value_is_named_with_its_line)
{
    const struct fault faults[] = {
        {"format = 2", 2, "format 2"},
        {"network = maybe", 2, "off|own|local|on"},
        {"readonly = perhaps", 2, "yes|no"},
        {"connect = https://example.org/", 2, "write 'connect = example.org'"},
        {"connect = 65536", 2, "65535"},
        {"connect = 80, 443", 2, "one port"},
        {"fd = -1", 2, "whole number"},
        {"set = NAME", 2, "NAME=VALUE"},
        {"env = NAME=value", 2, "set = "},
        {"read = ~other/data", 2, "~/"},
        {"require = everything", 2, "signals"},
        {"use = pyhton", 2, "python"},
        {"[program a]\npath = a\nsha256 = 9f2c", 4, "64 hexadecimal"},
        {"[program a]\npath = a\nargs = ... last", 4, "last word"},
        {"[program a]\npath = a\nargs = 'open", 4, "quote"},
    };
    assert_faults(faults, LENGTH_OF(faults));
}

TEST(lines_that_do_not_fit_each_other_or_the_machine_are_named)
{
    const struct fault faults[] = {
        {"[program a]\ntier = high", 2, "no 'path'"},
        {"[secret S]\nas = T", 2, "no source"},
        {"[secret S]\nenv = S_*", 3, "glob"},
        {"[secret my-token]\nenv = S", 2, "as = NAME"},
        {"[secret S]\nenv = S\n[program a]\npath = a\nsecret = S", 6, "tier = high"},
        {"[program a]\npath = a\ntier = high\nsecret = S", 5, "[secret S]"},
        {"network = local\nconnect = 443", 3, "local"},
        {"read = absent", 2, "put a '-'"},
        {"read = $HOME", 2, "No such file"},
        {text("read = %0300d", 0), 2, "too long"},
    };
    assert_faults(faults, LENGTH_OF(faults));
}

TEST(a_root_that_is_absent_or_a_file_is_named)
{
    write_file(policy_path(), "root = %s/absent\n", scratch.project);
    assert_stops_at(1, "No such file");
    write_file(policy_path(), "root = %s/file\n", scratch.outside);
    assert_stops_at(1, "not a directory");
}

TEST(utf16_and_nul_bytes_are_named)
{
    write_bytes(policy_path(), "\xff\xfer\0o\0o\0t\0=\0.\0", 14);
    assert_stops_at(1, "UTF-16");
    write_bytes(policy_path(), "\0r\0o\0o\0t\0=\0.", 12);
    assert_stops_at(1, "UTF-16");
    write_bytes(policy_path(), "# one\nroot = /usr\0/share\n", 25);
    assert_stops_at(2, "0x00");
}

static void write_repeated(const char *line, int count)
{
    write_file(policy_path(), "root = %s\n", scratch.project);
    assert_status(run("yes '%s' | head -n %d >>$STILE_POLICY", line, count), 0);
}

TEST(each_limit_is_reached_and_not_passed)
{
    write_repeated(text("#%0*d", LINE_LIMIT - 1, 0), 1);
    assert_prints(run("stile -- true"), "");
    write_repeated(text("#%0*d", LINE_LIMIT, 0), 1);
    assert_stops_at(2, "8 KiB");

    write_repeated("read = /usr", ENTRY_LIMIT - 1);
    assert_prints(run("ulimit -n 256; stile -- true"), "");
    write_repeated("read = /usr", ENTRY_LIMIT);
    assert_stops_at(ENTRY_LIMIT + 1, "10,000");

    write_repeated("#", FILE_LIMIT / 2);
    assert_prints(run("truncate -s %d $STILE_POLICY; stile -- true", FILE_LIMIT), "");
    assert_status(run("truncate -s 8G $STILE_POLICY"), 0);
    assert_stops_at(0, "1 MiB");
}

TEST(more_grants_than_descriptors_all_hold)
{
    assert_status(run("cd $OUTSIDE && seq 600 | xargs touch"), 0);
    fence("%s", run("seq -f 'read = ../outside/%%g' 599").out);
    assert_probe(run("ulimit -n 256; stile -- probe read ../outside/599"), "ok");
    assert_probe(run("ulimit -n 256; stile -- probe read ../outside/600"), "EACCES");
}

TEST(a_wrong_policy_is_reported_before_it_is_trusted_and_by_every_subcommand)
{
    const char *const forms[] = {"-- true", "-c true", "check", "trust", "pin", "why read ."};
    write_file("stile.policy", "root = .\r\n\r\nraed = /usr\r\n");
    for (size_t i = 0; i < LENGTH_OF(forms); i++)
        assert_err_has(assert_status(run("stile %s", forms[i]), 125), "stile: stile.policy:3: unknown key 'raed'");
}

TEST(a_policy_as_windows_and_people_save_it_gives_the_same_result)
{
    const char *const edits[] = {
        "cat",
        "sed 's/$/\\r/'",
        "sed '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/' | head -c -2",
        "sed '2~2s/$/\\r/'",
        "sed 's/^/ \\t/; s/$/ \\t/'",
        "sed 's/ = /=/'",
        "sed 's/ = /\\t=\\t/'",
        "sed 's/$/ # caf\\xe9 = \"no/; s/^/; note\\n\\n/'",
        "sed -E '/^args/! s/ = (.*)/ = \"\\1\"/'",
        "sed -E \"/^args/! s/ = (.*)/ = '\\1'/\"",
        "sed -E 's/^\\[?[a-z0-9]+/\\U&/; s/[0-9a-f]{64}/\\U&/'",
        "sed 's/= high/= High/; s/= no$/= FALSE/; s/= refuse/= REFUSE/'",
        "sed 's/= no$/= off/'",
    };
    write_file("../my data/a#b", "data\n");
    list_deploy_script("#!/bin/sh\necho \"$TOKEN [$GREETING] [$1]\"; cat '../my data/a#b'\n",
                       "unlisted = refuse\nread = ../my data/a#b\nread = -absent",
                       "args = 'two words'\nset = GREETING=hello; world");
    assert_status(run("mv stile.policy clean"), 0);
    for (size_t i = 0; i < LENGTH_OF(edits); i++) {
        assert_status(run("(%s) <clean >stile.policy && stile trust", edits[i]), 0);
        assert_prints(run("stile -- ./deploy.sh 'two words' # saved by edit %zu", i),
                      DEPLOY_TOKEN " [hello; world] [two words]\ndata\n");
        assert_refused(run("stile -- true"), 126, "not listed");
    }
}
