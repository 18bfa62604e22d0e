/* `stile fs` while another process keeps swapping one name of the path for a link to outside. */
#include "e2e/fs.h"

#include <fcntl.h>
#include <time.h>

/* A loop goes on until it has met each side of the swap this often. */
enum { MEETINGS = 30, MEETINGS_INSTRUMENTED = 5, PATIENCE_SECONDS = 60 };

#define LISTING "file                 7  file\n"

/* The same names inside and outside, but for a `secret` that marks each outside directory. */
static void make_trees(void)
{
    fence("");
    write_file("middle/last/file", "inside\n");
    write_file("../outside/middle/last/file", OUTSIDE_TEXT);
    write_file("../outside/middle/last/secret", "");
}

static void start_swapping(const char *path)
{
    const char *target = text("%s/%s", scratch.outside, path);
    pid_t swapper = fork();
    assert_true(swapper >= 0);
    while (swapper == 0 && symlink(target, "spare") == 0) {
        /* A write may replace the link, so each round makes its own. */
        for (int i = 0; i < 8; i++)
            renameat2(AT_FDCWD, path, AT_FDCWD, "spare", RENAME_EXCHANGE);
        unlink("spare");
    }
    if (swapper == 0)
        _exit(EXIT_FAILURE);
}

/* Each run prints exactly `inside`, or meets the link: then it prints `linked`, or is refused if that is NULL. */
static void race(const char *swapped, const char *words, const char *inside, const char *linked)
{
    int enough = stile_is_instrumented() ? MEETINGS_INSTRUMENTED : MEETINGS;
    make_trees();
    start_swapping(swapped);
    time_t began = time(NULL);
    for (int met[2] = {0}; met[0] < enough || met[1] < enough;) {
        struct result result = run("exec stile fs %s <stile.policy", words);
        bool went_inside = result.status == 0 && strcmp(result.out, inside) == 0;
        if (!went_inside && linked)
            assert_prints(result, linked);
        else if (!went_inside)
            assert_refused(result, result.status == 1 ? 1 : 126, "middle/last");
        assert_file("../outside/middle/last/file", OUTSIDE_TEXT);
        met[went_inside]++;
        if (time(NULL) - began > PATIENCE_SECONDS)
            fail_test("met the link %d times and the real name %d times", met[0], met[1]);
    }
    assert_prints(run("ls -A ../outside/middle/last"), "file\nsecret\n");
}

TEST(read_never_follows_a_last_name_swapped_to_outside)
{
    race("middle/last/file", "read middle/last/file", "inside\n", NULL);
}

TEST(read_never_follows_a_middle_name_swapped_to_outside)
{
    race("middle", "read middle/last/file", "inside\n", NULL);
}

TEST(ls_never_follows_a_last_name_swapped_to_outside)
{
    race("middle/last", "ls middle/last", LISTING, NULL);
}

TEST(ls_never_follows_a_middle_name_swapped_to_outside)
{
    race("middle", "ls middle/last", LISTING, NULL);
}

TEST(ls_stays_exact_and_never_sizes_an_entry_swapped_to_outside)
{
    race("middle/last/file", "ls middle/last", LISTING, "link                 -  file\n");
}

TEST(ls_never_sizes_the_target_of_a_link_once_that_is_swapped_to_outside)
{
    make_directory("links");
    assert_int_equal(symlink("../middle/last/file", "links/file"), 0);
    race("middle", "ls links", LISTING, "link                 -  file\n");
}

TEST(write_never_follows_a_last_name_swapped_to_outside)
{
    race("middle/last/file", "write middle/last/file", "", NULL);
}

TEST(write_never_follows_a_middle_name_swapped_to_outside)
{
    race("middle", "write middle/last/file", "", NULL);
}

TEST(append_never_follows_a_last_name_swapped_to_outside)
{
    race("middle/last/file", "append middle/last/file", "", NULL);
}
