/* The allowlist: which [program], if any, a command is. */
#pragma once

#include "policy/site.h"

/* The first program that lists `file`, found under the name `typed`, whatever its arguments; or NULL. */
const struct section *match_file(const struct site *site, const char *typed, const struct place *file);
/* Sets `*program` to the entry that applies, or to NULL for an unlisted command that may run; or refuses. */
MUST_USE bool match_command(struct arena *arena, const struct site *site, char *const *words, const struct place *file,
                            const struct section **program, struct error *err);
/* A high-tier program whose file's name appears in a shell string, or NULL. */
const struct section *match_mention(const struct site *site, const char *string);
