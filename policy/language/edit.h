/* Changes to a policy's bytes: writing pins into them, and showing how two versions differ. */
#pragma once

#include "policy/language/policy.h"

/* `bytes` with the pin of the Nth program set to `digests[N]` where that is not NULL. Every other byte stays. */
struct bytes edit_pins(struct arena *arena, struct bytes bytes, const struct policy *policy,
                       const char *const *digests);
/* The lines that differ, as `-N: old` and `+N: new` under their section's header, safe to print. NULL ends them. */
char **edit_difference(struct arena *arena, struct bytes before, struct bytes after);
