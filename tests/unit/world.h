/*
 * A made-up machine on which to judge a policy. The root is /work, the home is /home/u, and stile keeps its state in
 * /var/stile and its runtime files in /run/stile. Any path is there, as a directory, unless its last name says
 * otherwise: "absent", "locked" (EACCES) or "file".
 */
#pragma once

#include "unit.h"

#include "policy/language/profile.h"
#include "policy/plan/plan.h"

/* From now until the next call, the machine has these symlinks: pairs of a link's path and its absolute target. */
void world_links(char *const *pairs);
const struct resolved_path *place_at(const char *path);

/* The policy `source` with its profiles and places. Where it names no root, the root is /work. */
struct resolved_policy *site_of(const char *source);

/* Decides for the first program, or for an unlisted command where there is none. The private HOME is /private/home. */
bool decide(const char *source, struct facts facts, struct plan *plan);
struct plan *plan_of(const char *source, struct facts facts);
