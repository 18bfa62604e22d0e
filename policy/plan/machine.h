/* What the pure core may ask of the machine. No question changes anything, or reads a file that a policy names. */
#pragma once

#include "policy/base/path.h"
#include "policy/base/text.h"

struct machine {
    /* Each of these three looks up an absolute path, and never returns NULL. The first keeps no handle. */
    const struct resolved_path *(*describe)(struct arena *arena, const char *path);
    const struct resolved_path *(*hold)(struct arena *arena, const char *path);
    const struct resolved_path *(*hold_unless_link)(struct arena *arena, const char *path);
    /* The sorted names in a directory, followed by NULL. Failure is in errno. */
    bool (*list)(struct arena *arena, const struct resolved_path *directory, char ***names);
    /* Whether a lookup's EACCES comes from another user's directory, which no sandbox can chmod. */
    bool (*is_barred_by_others)(struct arena *arena, const char *path);
    /* The text of /proc/self/mountinfo. Failure is in errno. */
    bool (*read_mounts)(struct arena *arena, struct bytes *table);
};
