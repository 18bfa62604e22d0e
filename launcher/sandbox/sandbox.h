/* The steps that put this process inside the fence. Each enforces its part of the plan whole, or fails. */
#pragma once

#include "launcher/system/user.h"
#include "policy/plan/plan.h"

/* The kernel's Landlock ABI. Fails where there is none. */
MUST_USE bool landlock_probe(int *abi, struct error *err);

/* Adds to the plan's holes each other path at which one of them is mounted. Refuses a file with a second name. */
MUST_USE bool aliases_add_holes(struct arena *arena, struct plan *plan, struct error *err);

/* Becomes `user`, keeping the capabilities that the steps before privileges_drop need. */
MUST_USE bool privileges_switch_user(const struct user *user, struct error *err);
/* Marks every descriptor but the kept ones close-on-exec, and grants the files behind those. */
MUST_USE bool descriptors_restrict(struct arena *arena, struct plan *plan, struct error *err);
/* Enters the namespaces, if the plan needs them. Handles from before then still lead to the old, open mounts. */
MUST_USE bool mounts_enter(struct arena *arena, const struct plan *plan, struct error *err);
/* Drops every capability, and sets no_new_privs so that exec brings none back. */
MUST_USE bool privileges_drop(struct error *err);
MUST_USE bool landlock_enforce(const struct plan *plan, struct error *err);
MUST_USE bool syscall_filter_load(struct arena *arena, const struct plan *plan, struct error *err);
MUST_USE bool limits_apply(const struct plan *plan, struct error *err);

/* What mounts_enter would say, found out in a child. */
MUST_USE bool mounts_try(struct arena *arena, const struct plan *plan, struct error *err);
