/* What the paths of a policy mean on a machine. */
#include "world.h"

/* The paths of the policy's own grants and holes, the root first. */
static const char *paths_of(const char *source)
{
    const char *all = "";
    FOR_EACH (grant, resolved_of(source)->grants)
        if (!grant_is_baseline(grant))
            all = text("%s%s%s", all, *all ? " " : "", grant->path->path);
    return all;
}

static bool grants(const struct grant *first, const char *path)
{
    FOR_EACH (grant, first)
        if (text_equal(grant->path->path, path))
            return true;
    return false;
}

TEST(the_root_starts_at_the_policy_other_paths_at_the_root_and_options_at_the_working_directory)
{
    assert_text(paths_of("read = a\nhide = ~/b\nwrite = ~\n[program p]\npath = p\nexec = /c//./d"),
                "/work /work/a /home/u/b /home/u /c/d");
    assert_text(paths_of("read = a\nroot = sub"), "/work/sub /work/sub/a");
    WORLD(.options = WORDS("read", "b", "root", "top"));
    assert_text(paths_of("root = sub\nread = a"), "/here/top /here/top/a /here/b");
    world.no_directory = true;
    assert_error(resolve("", NULL), "cannot find top: the working directory no longer exists");
    world.options = WORDS("root", "/top");
    assert_text(paths_of(""), "/top");
}

TEST(two_dots_remove_the_name_as_written_even_where_that_is_a_link)
{
    WORLD(.links = WORDS("/work/link", "/home/u/.ssh/a"));
    assert_text(paths_of("read = link/../b"), "/work /work/b");
}

TEST(without_a_home_a_tilde_is_an_error_unless_the_path_may_be_absent)
{
    WORLD(.no_home = true);
    for (char **source = WORDS("root = ~/a", "read = ~/a", "env-file = ~/a", "audit = ~/a", "[program p]\npath = ~/a",
                               "[program p]\npath = p\nwith = ~/a");
         *source; source++)
        assert_error(resolve(*source, NULL), "cannot expand '~'");
    assert_text(paths_of("read = -~/a\nuse = rust"), "/work");
    const struct resolved_policy *resolved = resolved_of("[secret S]\nfile = ~/a");
    assert_null(resolved_find(resolved, resolved->policy->secrets->sources.first));
}

TEST(a_line_that_names_a_file_without_granting_it_is_looked_up_too)
{
    const struct resolved_policy *resolved =
        resolved_of("audit = stderr\nenv-file = e\n[program p]\npath = p\nwith = w\nchdir = d\n"
                    "[secret S]\nenv = E\ncommand = ~/op read x");
    const struct policy *policy = resolved->policy;
    assert_text(resolved_find(resolved, policy->env_files.first)->path, "/work/e");
    assert_text(resolved_find(resolved, policy->programs->path)->path, "/work/p");
    assert_text(resolved_find(resolved, policy->programs->with.first)->path, "/work/w");
    assert_text(resolved_find(resolved, policy->programs->directory)->path, "/work/d");
    assert_text(resolved_find(resolved, policy->secrets->sources.last)->path, "/home/u/op");
    assert_null(resolved_find(resolved, policy->secrets->sources.first));
    assert_null(resolved_find(resolved, policy->audit));
    assert_false(grants(resolved->grants, "/work/w"));
}

TEST(a_path_whose_meaning_is_in_doubt_is_an_error_even_if_it_is_optional)
{
    assert_error(resolve("\nread = -broken", NULL), "p:2: cannot open /work/broken: Input/output error");
    assert_error(resolve("[secret S]\nfile = /broken", NULL), "p:2: cannot open /broken");
    /* A sandbox could chmod a directory, to hide from the review where another program's `write` line leads. */
    assert_error(resolve("[program p]\npath = p\nwrite = -/locked", NULL), "p:3: cannot open /locked: Permission");
    assert_ok(resolve("write = -/foreign\nread = -/locked\nwrite = /absent", NULL));
}

TEST(only_a_built_in_profile_expands_variables_and_wildcards_and_never_to_the_home)
{
    WORLD(.whole_baseline = true, .listings = WORDS("/etc", "hosts java-17 java-21"),
          .environment = WORDS("JAVA_HOME=/jdk"));
    const struct grant *java = resolved_of("use = java")->grants;
    assert_true(grants(java, "/jdk") && grants(java, "/etc/java-17") && grants(java, "/etc/java-21"));
    assert_false(grants(java, "/etc/hosts"));
    assert_text(paths_of("read = /etc/java*\nread = ${JAVA_HOME}"), "/work /etc/java* /work/${JAVA_HOME}");
    world.environment = WORDS("JAVA_HOME=/home");
    assert_false(grants(resolved_of("use = java")->grants, "/home"));
}

TEST(the_baseline_is_narrower_for_root_and_holds_the_resolver_only_with_a_network_line)
{
    assert_true(grants(resolved_of("")->grants, "/etc"));
    WORLD(.as_root = true);
    const struct grant *offline = resolved_of("network = off")->grants;
    assert_true(grants(offline, "/usr") && grants(offline, "/etc/passwd"));
    assert_false(grants(offline, "/etc") || grants(offline, "/etc/resolv.conf"));
    for (char **source = WORDS("network = on", "connect = 443", "[program p]\npath = p\nlisten = 80"); *source;
         source++)
        assert_true(grants(resolved_of(*source)->grants, "/etc/resolv.conf"));
}

TEST(the_private_homes_count_as_writable_and_the_rest_of_the_state_does_not)
{
    struct resolved_policy *resolved = resolved_of("");
    lookup_reserve(arena, resolved, (struct reserved){.what = "a directory that this machine lacks"}, true);
    assert_int_equal(resolved->reserved_count, 2);
    assert_true(grant_has_no_line(resolved_writer(resolved, path_at("/var/stile/home/a/bin"))));
    assert_non_null(resolved_writer(resolved, path_at("/var/stile/tmp/a")));
    assert_null(resolved_writer(resolved, path_at("/var/stile/trust")));
    assert_null(resolved_writer(resolved, path_at("/run/stile/home")));
}

TEST(trying_a_profile_leaves_the_policy_as_it_was)
{
    const struct resolved_policy *resolved = resolved_of("");
    assert_true(grants(lookup_profile(arena, resolved, NO_WORDS, "shm"), "/dev/shm"));
    assert_false(grants(resolved->grants, "/dev/shm"));
    assert_null(resolved_writer(resolved, path_at("/dev/shm/a")));
}
