/* What `isolate` mounts where, and which directories it leaves shared. */
#include "world.h"

#define HIGH "[program a]\npath = a\ntier = high\n"
#define PLACES "/home/u /tmp /var/tmp"

static bool allowed(struct arena *unused)
{
    (void)unused;
    return true;
}

static bool forbidden(struct arena *unused)
{
    (void)unused;
    return false;
}

static const struct isolation *isolation_at(const char *home, const char *lines)
{
    struct facts facts = {.usual_home = home, .has_namespaces = allowed};
    return &plan_of(text("isolate = yes\n%s", lines), facts)->isolation;
}

static const struct isolation *isolation_of(const char *lines)
{
    return isolation_at("/home/u", lines);
}

/* The private home and temporary directories, or else the grants and links, in the order of mounting. */
static const char *targets(const struct isolation *isolation, bool private)
{
    const char *list = "";
    for (size_t i = 0; i < isolation->mount_count; i++)
        if (private ? isolation->mounts[i].kind == ISOLATED_DIRECTORY : !isolated_is_private(&isolation->mounts[i]))
            list = text("%s%s%s", list, *list ? " " : "", isolation->mounts[i].target);
    return list;
}

TEST(a_grant_gets_a_mount_only_in_a_private_directory_or_to_lift_a_restriction)
{
    static const char *const cases[][2] = {
        {"read = /elsewhere", ""},
        {"read = ~/a\nread = ~/a/b", "/home/u/a"},
        {"write = ~/a\nexec = ~/a/b", "/home/u/a"},
        {"read = ~/a\nwrite = ~/a", "/home/u/a"},
        {"write = ~/a/b/c\nexec = ~/a/b\nread = ~/a", "/home/u/a /home/u/a/b /home/u/a/b/c"},
        {"read = ~/a\nread = ~/a-b\nread = ~/a/c", "/home/u/a /home/u/a-b"},
        {"read = ~/a/b\nhide = ~/a", ""},
        {"read = /var/tmp/a", "/var/tmp/a"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_text(targets(isolation_of(cases[i][0]), true), PLACES);
        assert_text(targets(isolation_of(cases[i][0]), false), cases[i][1]);
    }
}

TEST(a_directory_stays_shared_if_a_line_names_it_or_a_mount_would_widen_a_grant)
{
    static const char *const cases[][2] = {
        {"read = /home", "/tmp /var/tmp"},
        {"read = /var/tmp", "/home/u /tmp"},
        {"read = /tmp", "/home/u"},
        {"read = ~/fifo", "/tmp /var/tmp"},
        {"write = ~/fifo", PLACES},
        {"socket = ~/sockets", "/tmp /var/tmp"},
        {"socket = ~/sockets\nread = ~/sockets", PLACES},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_text(targets(isolation_of(cases[i][0]), true), cases[i][1]);
    assert_null(isolation_of("read = /home")->home);
    assert_null(isolation_of("read = /tmp")->temporary);
}

TEST(the_high_tier_finds_nothing_writable_in_its_directories_but_the_root_and_its_own_grants)
{
    static const char *const cases[][2] = {
        {"write = ~/.cache\n" HIGH, "/tmp /var/tmp"},
        {"write = /tmp/cache\n" HIGH, "/home/u"},
        {"root = ~/.config/app\n" HIGH, "/tmp /var/tmp"},
        {"root = ~/code\nwrite = ~/code/.cache\n" HIGH, PLACES},
        {"root = /tmp/app\n" HIGH, PLACES},
        {HIGH "write = ~/.cache", PLACES},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_text(targets(isolation_of(cases[i][0]), true), cases[i][1]);
}

TEST(a_link_is_mounted_unless_it_would_lead_the_high_tier_to_what_a_sandbox_can_write)
{
    WORLD(.links = WORDS("/home/u/.rc", "/work/file", "/home/u/.safe", "/elsewhere/file"));
    assert_text(targets(isolation_of("read = ~/.rc"), false), "/home/u/.rc");
    assert_text(targets(isolation_of("read = ~/.rc\nread = ~/.safe\n" HIGH), false), "/home/u/.safe");
    assert_text(targets(isolation_of(HIGH "read = ~/.rc"), false), "/home/u/.rc");
}

TEST(no_private_home_goes_over_the_top_or_a_file_or_tmp)
{
    static const char *const homes[] = {"/", "/home/file", "/tmp", NULL};
    for (size_t i = 0; i < COUNT(homes); i++) {
        assert_null(isolation_at(homes[i], "")->home);
        assert_text(targets(isolation_at(homes[i], ""), true), "/tmp /var/tmp");
    }
}

TEST(without_namespaces_isolate_opens_nothing)
{
    const struct plan *plan = plan_of("isolate = yes", (struct facts){.has_namespaces = forbidden});
    assert_null(plan->needs_namespace);
    assert_int_equal(plan->isolation.mount_count, 0);
    assert_false(plan->call_filter & CALLS_SYSTEM_V);
}
