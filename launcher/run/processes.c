#include "launcher/run/processes.h"

#include "launcher/handles/file.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { STATUS_HEAD = 1024 };

struct process {
    struct process *next; /* With the same parent. */
    const char *name;
};

bool processes_are_visible(struct arena *arena)
{
    const char *self = path_read_link(arena, "/proc/self");
    return getpid() == 1 || (self && strtol(self, NULL, 10) == getpid());
}

pid_t processes_status_number(struct arena *arena, pid_t pid, const char *field)
{
    /* The kernel escapes a newline in the process's name, so a line's start cannot be forged. */
    CLOSING int handle = path_open(arena_format(arena, "/proc/%d/status", pid), O_RDONLY);
    struct bytes status;
    const char *line = handle >= 0 && file_read(arena, handle, STATUS_HEAD, &status)
                           ? strstr(status.data, arena_format(arena, "\n%s:", field))
                           : NULL;
    return line ? (pid_t)strtol(line + strlen(field) + 2, NULL, 10) : 0;
}

void processes_signal_descendants(const struct arena *like, int number)
{
    if (getpid() == 1) {
        (void)kill(-1, number);
        return;
    }
    struct arena arena = {.exhausted = like->exhausted};
    struct table children = {0};
    struct directory proc;
    char **names = NULL;
    bool listed = directory_open(&arena, "/proc", 0, &proc) && directory_list(&arena, &proc, &names);
    for (; listed && *names; names++) {
        pid_t pid = (pid_t)strtol(*names, NULL, 10);
        pid_t parent = pid > 0 ? processes_status_number(&arena, pid, "PPid") : 0;
        struct process *process = NEW(&arena, struct process);
        if (parent > 0)
            *process =
                (struct process){table_put(&arena, &children, arena_format(&arena, "%d", parent), process), *names};
    }
    const char **queue = NULL;
    size_t count = 0;
    *PUSH(&arena, queue, count) = arena_format(&arena, "%d", getpid());
    for (size_t i = 0; i < count; i++) {
        FOR_EACH (child, (const struct process *)table_get(&children, queue[i])) {
            if (text_equal(child->name, queue[0]))
                continue;
            (void)kill((pid_t)strtol(child->name, NULL, 10), number);
            *PUSH(&arena, queue, count) = child->name;
        }
    }
    directory_close(&proc);
    arena_release(&arena);
}
