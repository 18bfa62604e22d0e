/* A hole is closed by every path that leads to it. */
#include "world.h"

#define DISK "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"

static const char *holes_of(const char *source)
{
    const struct plan *plan = plan_of(source, (struct facts){0});
    const char *all = "";
    for (size_t i = 0; i < plan->hole_count; i++)
        all = text("%s%s:%u|", all, plan->holes[i].path->path, plan->holes[i].entry->origin.line);
    return all;
}

TEST(a_hole_is_cut_in_each_mount_that_shows_it)
{
    WORLD(.mounts = DISK "2 1 8:1 /work /the\\040mirror/work rw - ext4 /dev/sda1 rw\n");
    assert_text(holes_of("hide = file\nprotect = /other\nhide = -absent"),
                "/work/file:1|/other:2|/work/absent:3|/the mirror/work/file:1|");
    const struct plan *plan = plan_of("read = /\nhide = file", (struct facts){0});
    assert_false(plan_judge(plan, "/the mirror/work/file", ACCESS_READ).allowed);
    assert_true(plan_judge(plan, "/the mirror/work/other", ACCESS_READ).allowed);
    assert_text(holes_of("hide = '/the mirror/work/a'"), "/the mirror/work/a:1|/work/a:1|");
}

TEST(another_device_a_covered_mount_and_a_cut_off_line_add_no_hole)
{
    WORLD(.mounts = DISK "2 1 8:2 / /the\\040mirror rw\n3 1 8:1 /work /covered rw\n4 1 8:1 / / rw\n5 1\n6 1 8:3 /\\");
    assert_text(holes_of("hide = file"), "/work/file:1|");
}

TEST(a_hole_is_refused_where_its_other_paths_cannot_be_found)
{
    assert_error(decide("\nhide = twin", (struct facts){0}, NULL), "p:2: /work/twin has other hard links");
    WORLD(.mounts = "locked");
    assert_error(decide("protect = a", (struct facts){0}, NULL), "p:1: cannot read /proc/self/mountinfo");
    assert_ok(decide("read = twin", (struct facts){0}, NULL));
}
