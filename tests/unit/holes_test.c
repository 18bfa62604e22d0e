/* What `unprotect` opens, and which optional holes look mistyped. */
#include "world.h"

#include "policy/plan/holes.h"

static const struct facts newest = {0};

static bool may_write(const char *source, const char *path)
{
    return plan_judge(plan_of(source, newest), path, ACCESS_WRITE).allowed;
}

TEST(unprotect_lifts_only_the_protection_above_it)
{
    const char *source = "protect = a\nunprotect = a/b\nprotect = a/b/c\nhide = a/b/d";
    assert_true(may_write(source, "/work/a/b/file"));
    assert_false(may_write(source, "/work/a/file"));
    assert_false(may_write(source, "/work/a/b/c/file"));
    assert_false(may_write(source, "/work/a/b/d/file"));
    assert_false(may_write("protect = a\nunprotect = a/b\nprotect = a/b", "/work/a/b/file"));
    assert_false(may_write("readonly = yes\nprotect = a\nunprotect = a/b", "/work/a/b/file"));
}

TEST(an_unprotect_that_cannot_take_effect_is_an_error_unless_it_is_optional)
{
    static const char *const cases[][3] = {
        {"protect = a", "a/locked", "cannot be opened"},
        {"protect = a", "a/file", "not a directory"},
        {"blank = a", "a/b", "it is hidden"},
        {"protect = a", "a", "does not lie inside a protected directory"},
        {"readonly = yes\nprotect = a", "a/absent", "no line makes it writable"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_error(decide(text("%s\nunprotect = %s", cases[i][0], cases[i][1]), newest, NULL), cases[i][2]);
        assert_int_equal(plan_of(text("%s\nunprotect = -%s", cases[i][0], cases[i][1]), newest)->unprotected_count, 0);
    }
}

TEST(only_a_hole_that_is_absent_and_looks_mistyped_draws_a_warning)
{
    static const char *const cases[][2] = {
        {"a;b/absent", "a comment starts"},
        {"a b/absent", "one path"},
        {"a,b/absent", "one path"},
        {"$HOME/absent", "not expanded"},
        {"/absent", "'-absent'"},
        {"/work/absent", NULL},
        {"absent", NULL},
        {"a b", NULL},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *warning = *holes_find_slips(arena, plan_of(text("hide = -%s", cases[i][0]), newest));
        assert_true(cases[i][1] ? warning && strstr(warning, cases[i][1]) : !warning);
    }
}
