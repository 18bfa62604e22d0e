/*
 * A policy whose paths have been looked up on one machine, and the judgements that need the whole of it:
 * what any of its sandboxes can write, and whether that undoes something that stile relies on.
 */
#pragma once

#include "policy/language/policy.h"

enum access { ACCESS_READ = 1, ACCESS_EXEC = 2, ACCESS_WRITE = 4, ACCESS_SOCKET = 8 };

/* A directory of stile's own. */
struct reserved {
    const struct resolved_path *place;
    const char *what;
    bool holds_secrets;
};

struct resolved_policy {
    struct policy *policy;
    const char *root;
    const char *home; /* The user's real home, canonical; or NULL. */
    struct reserved *reserved;
    size_t reserved_count;
    const char **credentials; /* Where the well-known ones in the home really lie; filled in only for advice. */
    size_t credential_count;
    struct table writable;       /* Each tree that some section makes writable, with its entry. */
    struct table above_writable; /* Their ancestors. */
};

/* What a path line grants, as a mask of `enum access`; 0 for any other line. */
unsigned site_access(const struct resolved_policy *site, const struct entry *entry);
/* Fills the tables, once every grant has its place. */
void site_index(struct arena *arena, struct resolved_policy *site);
void site_add_writable(struct arena *arena, struct resolved_policy *site, const struct entry *entry);

/* A line that lets a sandbox change `place`, or change where its path leads; or NULL. */
const struct entry *site_writer(const struct resolved_policy *site, const struct resolved_path *place);
/* Whether the program at `place` runs whatever it is told, under either of its names. */
bool site_is_interpreter(const struct resolved_policy *site, const struct resolved_path *place);
/* A link on the way to `place` that a sandbox could have planted and that leads out of its grant; or NULL. */
const struct link *site_escape(const struct resolved_policy *site, const struct resolved_path *place);
/* Fails with `status` if the entry's place has such a link. */
MUST_USE bool site_check_links(const struct resolved_policy *site, const struct entry *entry, enum status status,
                               struct error *err);
/* Refuses a policy that follows a planted link, reaches stile's own directories or exposes a secret's source. */
MUST_USE bool site_review(struct arena *arena, const struct resolved_policy *site, struct error *err);
