/* Links in the private HOME to what is granted beneath the real one, and copies of tools' settings. */
#pragma once

#include "policy/plan/plan.h"

/* The grant's path below the real home, or NULL if it need not appear in the private one. */
const char *home_link_name(const struct plan *plan, const struct grant *rule);
/* Makes each such grant and each copy appear in `home`. It cannot fail a launch. */
void home_links_update(struct arena *arena, const struct plan *plan, const struct resolved_path *home);
