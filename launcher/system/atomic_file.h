/* Making or replacing a file so that nobody sees it half written. Failure is in errno. */
#pragma once

#include "launcher/system/file.h"

struct atomic_file {
    const struct directory *directory;
    int handle;
    char name[32]; /* Empty while it has none. */
};

/* The umask applies to `mode`. */
MUST_USE bool atomic_file_start(const struct directory *directory, mode_t mode, struct atomic_file *file);
/* Starts a file with these bytes, and with the mode and owner of the one called `name` if that exists. */
MUST_USE bool atomic_file_write(const struct directory *directory, const char *name, struct bytes bytes, mode_t mode,
                                struct atomic_file *file);
/* Puts the file on disk under a temporary name, after which replacing another file with it needs no more room. */
MUST_USE bool atomic_file_secure(struct atomic_file *file);
/* Syncs the file and gives it its name, in a directory on the same filesystem. */
MUST_USE bool atomic_file_publish(struct atomic_file *file, const struct directory *directory, const char *name,
                                  bool replace);
/* Closes the file, and removes it unless it was published. */
void atomic_file_end(struct atomic_file *file);
/* Gives the file the mode and, where allowed, the owner of the file that it will replace. */
MUST_USE bool atomic_file_inherit(const struct atomic_file *file, const struct stat *old);

/* Writes a whole file in one step. One that is replaced keeps its mode. */
MUST_USE bool file_publish(const struct directory *directory, const char *name, struct bytes bytes, mode_t mode,
                           bool replace);
