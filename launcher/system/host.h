/* The process as the caller started it: its environment, its directories and its standard error. */
#pragma once

#include "policy/base/error.h"
#include "policy/base/path.h"

#include <sys/types.h>

struct host {
    struct arena *arena;
    char **arguments; /* Without the program's name. */
    char **environment;
    uid_t uid;
    const char *directory; /* The working directory; NULL if it is gone. */
    const char *home;      /* NULL if the user has none. */
};

MUST_USE bool host_start(struct host *host, struct arena *arena, char **arguments, struct error *err);
/* Undoes what host_start did to signals, for a process that is about to exec. */
MUST_USE bool host_restore_signals(void);
/* From here until exec: no core file, and no debugger of the same user. */
MUST_USE bool host_forbid_dumps(struct error *err);
/* NULL if the variable is unset or empty. */
const char *host_variable(const struct host *host, const char *name);
/* An XDG base directory: `variable` if it is absolute, else `in_home` beneath the home, else NULL. */
const char *host_base(const struct host *host, const char *variable, const char *in_home);
/* A path as the caller's shell means it, made absolute. */
MUST_USE bool host_path(const struct host *host, const char *path, const char **absolute, struct error *err);
/* stile's own file, or NULL where it cannot be told. */
const struct resolved_path *host_binary(const struct host *host);
/* Writes `stile: TEXT` to standard error, escaped. */
void host_say(struct arena *arena, const char *text);
/* Writes a line to standard output, escaped. */
#define HOST_PRINT(host, ...) host_print_line((host)->arena, arena_format((host)->arena, __VA_ARGS__))
void host_print_line(struct arena *arena, const char *line);
/* Milliseconds on a clock that only goes forward. */
long long host_milliseconds(void);
/* Fills `name` with `length` random hexadecimal digits and a NUL. */
MUST_USE bool host_random_name(char *name, size_t length);
