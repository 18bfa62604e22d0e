/*
 * Runs commands in turn, round after round, so that a change in the machine's mood falls on all alike. Prints each
 * one's median wall time, its median ratio to the first one's, and its peak memory. It makes fewer rounds
 * than ROUNDS, but at least five, where they would take more than six seconds.
 *
 * Usage: turns ROUNDS ::: LABEL /PATH [ARGUMENT]... ::: LABEL /PATH [ARGUMENT]...
 */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CONTENDERS_MAX = 8, ROUNDS_MIN = 5, ROUNDS_MAX = 10000, PATIENCE_MILLISECONDS = 6000 };

static struct contender {
    const char *label;
    char **words;
    double milliseconds[ROUNDS_MAX];
    long peak;
} contenders[CONTENDERS_MAX];

static double now(void)
{
    struct timespec time = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static double run(struct contender *contender, const posix_spawn_file_actions_t *actions)
{
    struct rusage usage = {0};
    pid_t child = 0;
    int status = 0;
    double start = now();
    if (posix_spawn(&child, contender->words[0], actions, NULL, contender->words, environ) != 0
        || wait4(child, &status, 0, &usage) != child || status != 0) {
        (void)fprintf(stderr, "turns: %s failed\n", contender->label);
        exit(1);
    }
    contender->peak = usage.ru_maxrss > contender->peak ? usage.ru_maxrss : contender->peak;
    return now() - start;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Of the times, or of their ratios to those of `base` in the same round. */
static double median(const struct contender *contender, const struct contender *base, long rounds)
{
    static double values[ROUNDS_MAX];
    for (long round = 0; round < rounds; round++)
        values[round] = contender->milliseconds[round] / (base ? base->milliseconds[round] : 1);
    qsort(values, (size_t)rounds, sizeof *values, compare);
    return values[rounds / 2];
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    long count = 0;
    for (int i = 2; i + 2 < argc && count < CONTENDERS_MAX; i++) {
        if (strcmp(argv[i], ":::") == 0) {
            argv[i] = NULL;
            contenders[count].label = argv[i + 1];
            contenders[count++].words = argv + i + 2;
        }
    }
    posix_spawn_file_actions_t actions;
    if (rounds < 1 || rounds > ROUNDS_MAX || !count || posix_spawn_file_actions_init(&actions) != 0
        || posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) != 0) {
        (void)fputs("usage: turns ROUNDS ::: LABEL /PATH [ARGUMENT]...\n", stderr);
        return 2;
    }
    /* The first round only warms the caches. The order is shuffled, as each run pays for its forerunner's clean-up. */
    unsigned seed = 1;
    double deadline = now() + PATIENCE_MILLISECONDS;
    for (long round = -1; round < rounds; round++) {
        long order[CONTENDERS_MAX] = {0};
        for (long i = 0; i < count; i++) {
            long other = rand_r(&seed) % (i + 1);
            order[i] = order[other];
            order[other] = i;
        }
        for (long i = 0; i < count; i++)
            contenders[order[i]].milliseconds[round < 0 ? 0 : round] = run(&contenders[order[i]], &actions);
        if (round + 1 >= ROUNDS_MIN && now() > deadline)
            rounds = round + 1;
    }
    for (const struct contender *contender = contenders; contender < contenders + count; contender++)
        (void)printf("  %-14s %10.3f ms %6.2f x %-6s %7.2f MiB\n", contender->label, median(contender, NULL, rounds),
                     median(contender, contenders, rounds), contenders->label, (double)contender->peak / 1024);
    return 0;
}
