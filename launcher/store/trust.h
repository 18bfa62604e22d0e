/*
 * Trust records. `trust/SHA256-OF-PATH` in the state directory holds a format line, the policy's canonical path, a NUL
 * and the reviewed bytes. A policy that was named through symlinks has a record under each of those names too, so
 * that bending a link towards another trusted policy is noticed.
 */
#pragma once

#include "launcher/prepare/policy_file.h"
#include "policy/language/policy.h"

enum trust_level {
    TRUST_NONE,
    TRUST_CHANGED,    /* There is a record, of other bytes. */
    TRUST_REDIRECTED, /* The name was trusted when it led to another file. */
    TRUST_RECORDED,
    TRUST_BY_PLACE, /* It lies where only root and the user write, and needs no record. */
};

struct trust {
    enum trust_level level;
    struct bytes recorded;
    const char *detail; /* Where a redirected name led; or what others can write, in a policy directory. */
};

static inline bool trust_holds(const struct trust *trust)
{
    return trust->level >= TRUST_RECORDED;
}

MUST_USE bool trust_judge(const struct host *host, const struct state_directory *state, const struct source *source,
                          struct trust *trust, struct error *err);
MUST_USE bool trust_require(const struct source *source, const struct trust *trust, struct error *err);
/* Whether there is, or may be, a record for this canonical path. */
bool trust_remembers(const struct host *host, const struct state_directory *state, const char *path);
MUST_USE bool trust_record(const struct host *host, const struct state_directory *state,
                           const struct resolved_path *policy, struct bytes bytes, struct error *err);
MUST_USE bool trust_revoke(const struct host *host, const struct state_directory *state,
                           const struct resolved_path *policy, bool *existed, struct error *err);
