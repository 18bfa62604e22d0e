/* Reading, locking and atomically replacing files. Failure is in errno. */
#pragma once

#include "launcher/system/directory.h"
#include "policy/base/text.h"

/* Reads to the end, or to one byte past `limit`, so that the caller can tell. A NUL follows the bytes. */
MUST_USE bool file_read(struct arena *arena, int handle, size_t limit, struct bytes *bytes);
/* The same for a regular file at an absolute path, links followed. */
MUST_USE bool file_read_path(struct arena *arena, const char *path, size_t limit, struct bytes *bytes);
MUST_USE bool file_write(int handle, struct bytes bytes);
/* Copies to the end in constant memory. */
MUST_USE bool file_copy(int from, int to);
/* flock, giving up after `patience` milliseconds: a lock may be held by something hostile. */
bool file_lock(int handle, int kind, int patience);

/* A new file that nobody sees until it is whole. */
struct atomic_file {
    const struct directory *directory;
    int handle;
    char name[32]; /* Empty while it has none. */
};

/* The umask applies to `mode`. */
MUST_USE bool atomic_file_start(const struct directory *directory, mode_t mode, struct atomic_file *draft);
/* Syncs the draft and gives it its name, in a directory on the same filesystem. */
MUST_USE bool atomic_file_publish(struct atomic_file *draft, const struct directory *directory, const char *name,
                                  bool replace);
/* Closes the draft, and removes it unless it was published. */
void atomic_file_end(struct atomic_file *draft);
/* Gives the draft the mode and, where allowed, the owner of the file that it will replace. */
MUST_USE bool atomic_file_inherit(const struct atomic_file *draft, const struct stat *old);

/* Writes a whole file through a draft. One that is replaced keeps its mode. */
MUST_USE bool file_publish(const struct directory *directory, const char *name, struct bytes bytes, mode_t mode,
                           bool replace);
