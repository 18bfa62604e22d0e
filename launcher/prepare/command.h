/* Finding the command as a shell would, and opening it once. */
#pragma once

#include "launcher/prepare/load.h"
#include "policy/plan/script.h"

struct command {
    char **words;
    const char *found; /* The path as a shell would pass it to exec. */
    const struct resolved_path *file;
    bool merges_streams; /* A -c string ended in 2>&1. */
};

/* From the words after `--`, or from the string of -c. Relative names start at `directory`. */
MUST_USE bool command_find(struct context *context, const char *directory, struct command *command, struct error *err);
/* Opens an executable regular file: for reading, if its mode allows. Otherwise the place has an error. */
const struct resolved_path *command_open(struct arena *arena, const char *directory, const char *path);
/* Looks along a PATH value. The place has ENOENT or EACCES where the search fails. */
const struct resolved_path *command_search(struct arena *arena, const char *directory, const char *search_path,
                                           const char *name, const char **found);
/* Reads the first bytes of an opened file, and what they say. One that cannot be read counts as a binary. */
MUST_USE bool command_read_head(struct arena *arena, const struct resolved_path *file, struct bytes *head,
                                struct script *script, struct error *err);
