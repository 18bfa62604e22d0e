/* Giving files to the user that a launch becomes. This is root's work, in trees that a sandbox may have written. */
#pragma once

#include "launcher/system/directory.h"
#include "launcher/system/user.h"

/*
 * Gives `user` the directory and all beneath it that is not yet theirs. It changes a symlink itself and never its
 * target, and passes over mounts and devices. A file with other hard links is a failure, as they may lie outside.
 */
MUST_USE bool ownership_give_tree(struct arena *arena, const struct directory *directory, const struct user *user,
                                  struct error *err);
/* Makes a directory of mode 0700 at a canonical path, unless there is one. It is `user`'s from the first moment. */
MUST_USE bool ownership_make_directory(struct arena *arena, const char *path, const struct user *user,
                                       struct error *err);
/* Whether this process has the capability that both need. */
bool ownership_can_be_given(void);
