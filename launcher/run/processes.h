/* Other processes, as /proc shows them. */
#pragma once

#include "policy/arena.h"

#include <sys/types.h>

/* Whether processes_signal_descendants can work: as PID 1, or where /proc belongs to this PID namespace. */
bool processes_are_visible(struct arena *arena);
/* Signals all that descend from this process. As a subreaper it keeps even those that were orphaned. */
void processes_signal_descendants(const struct arena *like, int number);
/* A number from /proc/PID/status, such as "Tgid"; 0 if it cannot be read. */
pid_t processes_status_number(struct arena *arena, pid_t pid, const char *field);
