#include "support/probe.h"

enum { EXIT_USAGE = 2, MAX_SYSCALL_ARGUMENTS = 6 };

static struct verb *verbs;

void probe_register(struct verb *verb)
{
    struct verb **place = &verbs;
    while (*place != NULL && strcmp((*place)->name, verb->name) < 0)
        place = &(*place)->next;
    verb->next = *place;
    *place = verb;
}

int number(const char *word)
{
    return (int)strtol(word, NULL, 0);
}

int step(long result)
{
    if (result < 0) {
        puts(strerrorname_np(errno));
        exit(EXIT_FAILURE);
    }
    return (int)result;
}

/* An argument is passed as a 64-bit number if it is one, and as a pointer to its text otherwise. */
VERB(syscall, "NUMBER [ARGUMENT]...")
{
    long values[MAX_SYSCALL_ARGUMENTS] = {0};
    for (int i = 0; i < MAX_SYSCALL_ARGUMENTS && arguments[i + 1] != NULL; i++) {
        char *word = arguments[i + 1];
        char *end = NULL;
        values[i] = strtol(word, &end, 0);
        if (end == word || *end != '\0')
            values[i] = (long)word;
    }
    return syscall(number(arguments[0]), values[0], values[1], values[2], values[3], values[4], values[5]);
}

static int required_arguments(const char *usage)
{
    int count = 0;
    for (const char *at = usage; *at != '\0' && *at != '['; at++)
        count += at == usage || at[-1] == ' ';
    return count;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (const struct verb *verb = verbs; verb != NULL && argc > 1; verb = verb->next) {
        if (strcmp(verb->name, argv[1]) == 0 && argc - 2 >= required_arguments(verb->usage)) {
            puts("started");
            step(verb->act(argv + 2));
            puts("ok");
            return EXIT_SUCCESS;
        }
    }
    for (const struct verb *verb = verbs; verb != NULL; verb = verb->next)
        fprintf(stderr, "probe %s %s\n", verb->name, verb->usage);
    return EXIT_USAGE;
}
