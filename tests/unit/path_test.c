/* Paths as strings, and the arena and table beneath everything. */
#include "unit.h"

#include <sys/stat.h>

TEST(joining_adds_one_slash_and_an_absolute_name_wins)
{
    assert_text(path_join(arena, "/a", "../b/"), "/a/../b/");
    assert_text(path_join(arena, "/", "b"), "/b");
    assert_text(path_join(arena, "/a", ""), "/a");
    assert_text(path_join(arena, "", "b"), "b");
    assert_text(path_join(arena, "/a", "/b"), "/b");
}

TEST(normalizing_drops_dots_and_slashes_and_never_climbs_above_the_top)
{
    static const char *const cases[][2] = {
        {".", "/a/b"}, {"c//./d/", "/a/b/c/d"}, {"..", "/a"},         {"../../../..", "/"},
        {"//", "/"},   {"/../c", "/c"},         {"c/../d", "/a/b/d"}, {".../..c/.d", "/a/b/.../..c/.d"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_text(path_normalize(arena, "/a/b", cases[i][0]), cases[i][1]);
}

TEST(a_path_divides_into_its_parent_and_its_name)
{
    assert_text(path_parent(arena, "/a/b"), "/a");
    assert_text(path_parent(arena, "/a"), "/");
    assert_text(path_parent(arena, "/"), "/");
    assert_text(path_parent(arena, "a"), "");
    assert_text(path_name("/a/b"), "b");
    assert_text(path_name("b"), "b");
    assert_int_equal(path_parent_length("/", 1), 0);
    assert_text(path_beneath("/a", "/a/b/c"), "b/c");
    assert_text(path_beneath("/", "/a"), "a");
    assert_text(path_beneath("/a", "/a"), "");
}

TEST(a_tree_covers_whole_names_and_not_a_sibling_that_starts_alike)
{
    struct table trees = {0};
    assert_true(path_covers("/a", "/a") && path_covers("/a", "/a/b") && path_covers("/", "/a"));
    assert_false(path_covers("/a", "/ab") || path_covers("/a/b", "/a") || path_covers("/a", "/"));
    assert_int_equal(path_common_length("/a/bc/d", "/a/bd/d"), 2);
    assert_int_equal(path_common_length("/a/b", "/a/b/c"), 4);
    assert_int_equal(path_common_length("/ab", "/a"), 1);
    table_put(arena, &trees, "/a", "outer");
    table_put(arena, &trees, "/a/b", "inner");
    assert_text(path_find_cover(&trees, "/a/b/c", 6), "inner");
    assert_text(path_find_cover(&trees, "/a/b/c", 2), "outer");
    assert_text(path_find_cover(&trees, "/a/bc", 5), "outer");
    assert_null(path_find_cover(&trees, "/ab", 3));
    table_put(arena, &trees, "/", "top");
    assert_text(path_find_cover(&trees, "/ab", 3), "top");
}

TEST(an_empty_part_of_a_search_path_is_the_working_directory)
{
    const char *list = ":/a::b:";
    const char *const expected[] = {".", "/a", ".", "b", ".", NULL};
    for (size_t i = 0; i < COUNT(expected); i++)
        assert_text(path_list_take(arena, &list), expected[i]);
}

TEST(a_table_keeps_every_key_as_it_grows_and_returns_what_it_replaces)
{
    struct table table = {0};
    assert_null(table_get(&table, "0"));
    for (int i = 0; i < 5000; i++)
        assert_null(table_put(arena, &table, text("%d", i), text("old %d", i)));
    for (int i = 0; i < 5000; i++)
        assert_text(table_put(arena, &table, text("%d", i), "new"), text("old %d", i));
    assert_int_equal(table.count, 5000);
    assert_text(table_find(&table, "12x", 2), "new");
    assert_null(table_get(&table, "5000"));
}

TEST(a_pushed_array_keeps_its_items_and_a_zeroed_one_after_the_last)
{
    size_t *items = NULL;
    size_t count = 0;
    for (size_t i = 1; i <= 40000; i++) {
        *PUSH(arena, items, count) = i;
        assert_int_equal(items[count], 0);
        assert_int_equal(items[i / 2], i / 2 + 1);
    }
}

static jmp_buf after_exhaustion;

static void leave(void)
{
    longjmp(after_exhaustion, 1);
}

const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1";
}

TEST(an_arena_calls_its_owner_when_memory_runs_out_and_can_be_used_again)
{
    static struct arena own = {.exhausted = leave};
    assert_text(arena_format(&own, "%d%s", 1, "a"), "1a");
    if (!setjmp(after_exhaustion))
        fail_test("got memory at %p", arena_allocate(&own, SIZE_MAX / 4));
    arena_release(&own);
    assert_null(own.blocks);
    assert_text(arena_copy(&own, "abc", 2), "ab");
    arena_release(&own);
}

TEST(a_directory_that_is_yet_to_be_made_has_its_path_and_no_inode)
{
    const struct resolved_path *made = path_to_be_made(arena, "/state", "home");
    assert_text(made->path, "/state/home");
    assert_true(S_ISDIR(made->mode) && !made->error && !made->inode && made->handle < 0);
}
