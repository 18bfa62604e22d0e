/*
 * A program's pin. Without `with` it is the file's SHA-256. With it, it is the SHA-256 of a manifest: that digest, and
 * then for each file in order a kind (`f`, `x` if executable, `l` for a link), its name, a NUL, its digest or target,
 * and a NUL. A name is the `with` value, followed by the path within a tree; a tree is walked in byte order.
 */
#pragma once

#include "launcher/prepare/workdirs.h"

#define PIN_TREE "program"

struct pinning {
    const struct context *context;
    const struct section *program;
    const struct quarters *quarters; /* Where to copy the very bytes that are hashed; NULL for no copies. */
    const char *base;                /* The directory that PIN_TREE stands for. */
};

/* Hashes `head` and the rest of `file`, writing them to `copy` unless that is -1, and then the `with` files. */
MUST_USE bool pin_compute(const struct pinning *pinning, const struct resolved_path *file, struct bytes head, int copy,
                          const char **digest, struct error *err);
/* The pin that `program` would have now. */
MUST_USE bool pin_current(const struct context *context, const struct section *program, const char **digest,
                          struct error *err);
/* Where the copy of `path` lies, beneath the launch's directory. */
const char *pin_copy_path(const struct pinning *pinning, const char *path);
/* Why the program's file cannot be relied on without a pin; NULL if it is the system's. */
const char *pin_needed(const struct context *context, const struct section *program);
