/*
 * The directories that stile gives a command. A low-tier HOME and TMPDIR belong to the root and last. A high-tier
 * launch, or one that runs a copy, has a directory of its own in the runtime directory, which a lock holds.
 */
#pragma once

#include "launcher/prepare/load.h"
#include "policy/plan/plan.h"

struct quarters {
    struct context *context;
    bool high;
    bool dry; /* Only name the places; make nothing. */
    const struct resolved_path *home, *temporary;
    struct directory launches, own; /* `own.path` is NULL until the launch has a directory. */
};

MUST_USE bool quarters_prepare(struct context *context, bool high, bool dry, struct quarters *quarters,
                               struct error *err);
/* Makes a directory at `path` beneath the launch's own, making that too if need be. */
MUST_USE bool quarters_make_directory(struct quarters *quarters, const char *path, const struct resolved_path **place,
                                      struct error *err);
/* These two make the parents that are missing beneath the launch's directory, and leave failure in errno. */
int quarters_make_file(const struct quarters *quarters, const char *path, mode_t mode);
MUST_USE bool quarters_make_link(const struct quarters *quarters, const char *path, const char *target);
/* Removes the launch's own directory. */
void quarters_remove(struct quarters *quarters);

/* Makes each grant beneath the real home appear in the private one. It cannot fail a launch. */
void home_link_grants(const struct quarters *quarters, const struct plan *plan);
