/* The allowlist: which [program], if any, a command is. */
#pragma once

#include "policy/plan/resolved_policy.h"

/* The first program that lists `file`, found under the name `typed`, whatever its arguments; or NULL. */
const struct program *match_file(const struct resolved_policy *resolved, const char *typed,
                                 const struct resolved_path *file);
/* Sets `*program` to the entry that applies, or to NULL for an unlisted command that may run; or refuses. */
MUST_USE bool match_command(struct arena *arena, const struct resolved_policy *resolved, char *const *words,
                            const struct resolved_path *file, const struct program **program, struct error *err);
/* A high-tier program that a shell string seems to run, or NULL. */
const struct program *match_mention(struct arena *arena, const struct resolved_policy *resolved, const char *string);
