/* Paths as strings, and `struct resolved_path`: what the launcher found when it looked one up. */
#pragma once

#include "policy/base/table.h"

#include <sys/types.h>

/* A symlink that was followed on the way to a place. */
struct link {
    struct link *next;
    const char *path;     /* Where the link itself lies, canonical. */
    const char *spelling; /* `path` and the components that were still to be looked up. */
};

struct resolved_path {
    const char *written; /* Absolute, with links not resolved. */
    const char *path;    /* Canonical, even where its tail does not exist. */
    struct link *links;
    struct link *exits; /* The directories that a `..` stepped out of, by `path` alone. */
    int error;          /* The errno that stopped the look-up, or 0. */
    bool climbs;        /* A `..` followed the name that stopped it. `path` then ends at that name. */
    int handle;         /* Or -1. Pure code only carries it. */
    mode_t mode;
    dev_t device;
    ino_t inode;
};

/* `base`, a slash and `name`, untouched; or `name` if that is absolute. */
char *path_join(struct arena *arena, const char *base, const char *name);
/* As path_join, and without `.`, `..` or spare slashes. `base` is absolute. */
char *path_normalize(struct arena *arena, const char *base, const char *name);
char *path_parent(struct arena *arena, const char *path);
const char *path_name(const char *path);
/* The length of the parent of the first `length` bytes of `path`: 1 for "/x", and 0 for "/". */
size_t path_parent_length(const char *path, size_t length);
/* The length of the deepest directory that covers both. */
size_t path_common_length(const char *a, const char *b);
/* Whether `path` is `tree` or lies beneath it. */
bool path_covers(const char *tree, const char *path);
/* What follows `tree` in a path that it covers, without a leading slash. */
const char *path_beneath(const char *tree, const char *path);
/* The value of the nearest key of `trees` that covers the first `length` bytes of `path`, or NULL. */
void *path_find_cover(const struct table *trees, const char *path, size_t length);
/* Takes the next directory off a PATH value, and yields NULL after the last. An empty one is ".". */
const char *path_list_take(struct arena *arena, const char **list);
