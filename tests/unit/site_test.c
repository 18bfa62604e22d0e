/* The review of a whole policy: planted links, stile's own directories, interpreters, and the sources of secrets. */
#include "world.h"

#define SECRET "[secret S]\nfile = /keys/token\n"
#define HIGH "[program a]\npath = /usr/bin/a\ntier = high\n"

static bool passes_with(char *const *links, const char *source)
{
    world_links(links);
    const struct resolved_policy *site = site_of(source);
    world_links(NO_WORDS);
    return site_review(arena, site, &err);
}

static bool passes(const char *source)
{
    return passes_with(NO_WORDS, source);
}

TEST(a_place_is_writable_if_any_section_can_write_it_or_a_link_on_its_way)
{
    world_links(WORDS("/cache/link", "/usr/bin", "/bin", "/usr/bin"));
    const struct resolved_policy *site = site_of("readonly = yes\nexec = /tools\n" HIGH "write = /cache");
    assert_int_equal(site_writer(site, place_at("/cache/a"))->origin.line, 6);
    assert_int_equal(site_writer(site, place_at("/cache/link/a"))->origin.line, 6);
    for (char **path = WORDS("/work/a", "/tools/a", "/cached", "/bin/a", "/"); *path; path++)
        assert_null(site_writer(site, place_at(*path)));
    assert_non_null(site_writer(site_of(""), place_at("/work/a")));
}

TEST(a_link_that_a_sandbox_could_plant_is_not_followed_out_of_its_grant)
{
    char **out = WORDS("/work/build", "/home/u/.ssh");
    for (char **key = WORDS("write", "read", "exec", "socket", "env-file", "audit"); *key; key++) {
        const char *source = text("\n%s = build/a", *key);
        assert_error(passes_with(out, source), "p:2: /work/build is a symlink that a sandbox could have planted");
        assert_ok(passes_with(WORDS("/work/build", "/work/out"), source));
    }
    assert_ok(passes_with(out, "readonly = yes\nread = build"));
    assert_error(passes_with(out, "readonly = yes\nread = build\n" HIGH "write = ."), "leads out of /work");
}

TEST(a_hole_cannot_be_cut_by_way_of_a_link_that_a_sandbox_could_replace)
{
    assert_error(passes_with(WORDS("/work/.git", "/work/git"), "protect = .git/hooks"),
                 "p:1: cannot protect .git/hooks");
    assert_error(passes_with(WORDS("/work/.env", "/work/env"), "hide = .env"), "p:1: cannot hide .env");
    assert_ok(passes_with(WORDS("/project", "/work"), "hide = /project/.env"));
}

TEST(no_writable_grant_touches_a_directory_of_stile)
{
    for (char **line = WORDS("root = /", "write = /var", "write = /var/stile", "write = /var/stile/trust"); *line;
         line++)
        assert_error(passes(*line), "stile's state directory");
    assert_error(passes(HIGH "write = /run"), "p:4: /run would be writable");
    assert_error(passes_with(WORDS("/var/stile", "/disk/state"), "write = /var"), "state directory");
    assert_ok(passes("write = /var/stiles\nread = /var"));
}

TEST(with_a_high_tier_program_no_grant_at_all_covers_the_runtime_directory)
{
    assert_ok(passes("read = /run"));
    assert_ok(passes("read = /var\n" HIGH));
    assert_error(passes("read = /run\n" HIGH), "p:1: /run would be readable");
    assert_error(passes(HIGH "exec = /run/stile/a"), "runtime directory");
}

TEST(a_high_tier_interpreter_must_fix_what_it_runs_in_every_args_line)
{
    const char *bash = "[program a]\npath = /usr/bin/bash\ntier = high\n";
    for (char **lines =
             WORDS("", "args =", "args = ...", "args = *.sh", "args = -c *", "args = -e", "args = a\nargs = ?");
         *lines; lines++)
        assert_error(passes(text("%s%s", bash, *lines)), "must fix its first argument");
    assert_ok(passes(text("%sargs = /opt/a.sh ...\nargs = -c 'echo *' *\nargs = --version", bash)));
    assert_ok(passes("[program a]\npath = /usr/bin/bash"));
    assert_error(passes_with(WORDS("/usr/bin/a", "/usr/bin/python3.11"), HIGH), "must fix");
    assert_ok(passes_with(WORDS("/usr/bin/a", "/usr/bin/busybox"), HIGH));
}

TEST(neither_the_value_of_an_option_nor_a_further_interpreter_counts_as_what_is_run)
{
    const char *entry = "[program a]\ntier = high\npath = /usr/bin/";
    for (char **rest = WORDS("python3\nargs = -W ignore *", "env\nargs = A=b ...", "env\nargs = bash ...",
                             "perl\nargs = -e 1 ...");
         *rest; rest++)
        assert_error(passes(text("%s%s", entry, *rest)), "must fix");
    for (char **rest = WORDS("python3\nargs = -W ignore /opt/a.py *", "env\nargs = A=b /opt/a ...", "perl\nargs = -e 1",
                             "python3\nargs = -m twine ...");
         *rest; rest++)
        assert_ok(passes(text("%s%s", entry, *rest)));
}

TEST(an_operand_of_a_wrapper_does_not_count_as_what_is_run)
{
    const char *entry = "[program a]\ntier = high\npath = /usr/bin/";
    assert_ok(passes(text("%stimeout\nargs = 30 /opt/a ...", entry)));
    for (char **rest = WORDS("timeout\nargs = 30 ...", "flock\nargs = /run/a ...", "env\nargs = a.b=c ..."); *rest;
         rest++)
        assert_error(passes(text("%s%s", entry, *rest)), "must fix");
}

TEST(an_env_file_cannot_be_a_planted_link_to_a_hidden_file)
{
    const char *source = "env-file = values\nhide = .env";
    assert_ok(passes_with(WORDS("/work/values", "/work/other"), source));
    assert_error(passes_with(WORDS("/work/values", "/work/.env"), source), "p:1: values is a symlink");
}

TEST(nothing_may_replace_the_source_of_a_secret)
{
    assert_ok(passes(SECRET));
    for (char **source = WORDS("file = token", "dotenv = .env", "command = /work/op"); *source; source++)
        assert_error(passes(text("hide = .\n[secret S]\n%s", *source)), "p:3: a sandbox could read or replace /work/");
    assert_error(passes(SECRET HIGH "secret = S\nwrite = /keys"), "since p:7 makes /keys writable");
    assert_error(passes_with(WORDS("/work/token", "/keys/token"), "[secret S]\nfile = token"), "replace /work/token");
}

TEST(only_commands_that_get_a_secret_may_read_its_file)
{
    assert_error(passes("read = /keys\nhide = /keys/token\n" SECRET), "does not get secret S could read /keys/token");
    assert_error(passes("env-file = /keys/token\n" SECRET), "since p:1 grants /keys/token");
    assert_error(passes("[secret S]\ndotenv = /usr/share/env"), "since system grants /usr");
    assert_ok(passes("[secret S]\ncommand = /usr/bin/op"));
    assert_ok(passes(SECRET HIGH "read = /keys\nsecret = S"));
    assert_error(passes(SECRET HIGH "read = /keys\nsecret = T\n[secret T]\nenv = E"), "does not get secret S");
    assert_error(passes(SECRET "[program b]\npath = b\nexec = /keys\n" HIGH "read = /keys\nsecret = S"), "since p:5");
}

TEST(a_top_level_grant_may_cover_a_secret_only_if_every_possible_command_gets_it)
{
    assert_error(passes("read = /keys\n" SECRET HIGH "secret = S"), "does not get secret S");
    assert_ok(passes("unlisted = refuse\nread = /keys\n" SECRET HIGH "secret = S"));
    assert_error(passes("unlisted = refuse\nread = /keys\n" SECRET HIGH "secret = S\n[program b]\npath = b"),
                 "does not get secret S");
}
