/* The judgements that need the whole policy: whether what any of its launches can do undoes something stile relies on.
 */
#pragma once

#include "policy/plan/resolved_policy.h"

/*
 * Refuses a policy that follows a planted link, opens stile's own directories, lets a high-tier interpreter run code
 * that the caller picks, or exposes a secret's source.
 */
MUST_USE bool review_policy(struct arena *arena, const struct resolved_policy *resolved, struct error *err);
