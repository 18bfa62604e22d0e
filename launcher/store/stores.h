/* Opening stile's own directories: mode 0700, owned by the user, and no symlink at a name that stile owns. */
#pragma once

#include "launcher/system/directory.h"
#include "launcher/system/host.h"
#include "policy/plan/resolved_policy.h"

/* Fails if the directory is there but unsound. Where it cannot be made or written, `state->error` says why. */
MUST_USE bool state_open(const struct host *host, struct state_directory *state, struct error *err);
/* Sets `runtime->place` to $XDG_RUNTIME_DIR/stile, else to a directory in the state; false if neither will do. */
bool runtime_choose(const struct host *host, const struct state_directory *state, struct runtime_directory *runtime);
/* Opens the chosen directory, if it is not open yet. Where it cannot be had, the handle stays at -1. */
MUST_USE bool runtime_try(const struct host *host, struct runtime_directory *runtime, struct error *err);
/* The same, for one who cannot do without it. */
MUST_USE bool runtime_open(const struct host *host, struct runtime_directory *runtime, struct error *err);
/*
 * Opens `stile-UID` in /tmp or /dev/shm, passing over one that `avoid`, if given, makes writable.
 * Where neither can be had, `runtime->place` stays NULL.
 */
MUST_USE bool runtime_open_shared(const struct host *host, uid_t uid, const struct resolved_policy *avoid,
                                  struct runtime_directory *runtime, struct error *err);
