/* Lines for the user. Control characters in them are escaped, since they may quote what a sandbox wrote. */
#pragma once

#include "policy/base/arena.h"

/* Writes `stile: TEXT` to standard error. */
#define SAY(arena, ...) message_say(arena, arena_format(arena, __VA_ARGS__))
/* Writes a line to standard output. */
#define PRINT(arena, ...) message_print(arena, arena_format(arena, __VA_ARGS__))

void message_say(struct arena *arena, const char *text);
void message_print(struct arena *arena, const char *line);
