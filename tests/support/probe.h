/*
 * The probe: a static program that tries one action. `probe VERB [ARGUMENT]...` prints "started", then whatever the
 * verb prints, then "ok" (exit 0) or the errno's name (exit 1). Any tests/support/probe*.c can add a verb:
 *
 *     VERB(mkdir, "PATH")
 *     {
 *         return mkdir(arguments[0], 0755);
 *     }
 *
 * A verb returns a negative number, with errno set, when it fails. Each word of its usage outside brackets is an
 * argument that it can count on.
 */
#ifndef TESTS_SUPPORT_PROBE_H
#define TESTS_SUPPORT_PROBE_H

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct verb {
    const char *name;
    const char *usage;
    long (*act)(char **arguments);
    struct verb *next;
};

#define VERB(name, usage)                                            \
    static long verb_##name(char **arguments);                       \
    __attribute__((constructor)) static void register_##name(void)   \
    {                                                                \
        static struct verb verb = {#name, usage, verb_##name, NULL}; \
        probe_register(&verb);                                       \
    }                                                                \
    static long verb_##name(__attribute__((unused)) char **arguments)

void probe_register(struct verb *verb);

/* Decimal, or octal or hexadecimal as in C. */
int number(const char *word);

/* Ends the probe as failed if one step of a verb did. Returns the step's result. */
int step(long result);

#endif
