/*
 * File operations beneath the root, where the adversary may swap any name at any moment. Each `path` is canonical and
 * lies in the root. It is opened from the root's handle with no link allowed, so a swap gives ELOOP, never an escape.
 * Failure is in errno; ENXIO means that the file is not a regular one.
 */
#pragma once

#include "launcher/system/directory.h"

/* A type of its own, so that no other directory can be passed for the root. */
struct root_directory {
    struct directory directory;
};

int root_open(const struct root_directory *root, const char *path, int flags);
MUST_USE bool root_read(const struct root_directory *root, const char *path, int to);
/* Makes the missing parents, and leaves the old file or the new one. An error leaves no litter. */
MUST_USE bool root_write(struct arena *arena, const struct root_directory *root, const char *path, int from,
                         bool replace, bool private);
MUST_USE bool root_append(const struct root_directory *root, const char *path, int from);
MUST_USE bool root_remove(struct arena *arena, const struct root_directory *root, const char *path);
