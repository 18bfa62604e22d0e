/* From denied paths to the policy lines that would allow them: few, narrow, and never one that gives the game away. */
#pragma once

#include "policy/plan/resolved_policy.h"

enum risk {
    RISK_NONE,
    RISK_ESCAPE, /* Writing there changes what runs outside the fence. */
    RISK_CREDENTIALS,
    RISK_NEVER,
};

struct suggestion {
    const char *path; /* What the line names. */
    enum access access;
    const char *example; /* One of the accesses that it stands for, in words. */
    size_t count;
};

/* Sorts the suggestions, merges those that share a tree, and returns how many are left at the front. */
size_t suggest_fold(struct arena *arena, const struct resolved_policy *site, struct suggestion *suggestions,
                    size_t count);
enum risk suggest_risk(const struct resolved_policy *site, const char *path, enum access access);
/* The line that grants `access` to `path`; NULL where there must not or cannot be one. */
const char *suggest_line(struct arena *arena, const struct resolved_policy *site, const char *path, enum access access);
/* Paths below the home. NULL follows the last. */
const char *const *suggest_credentials_in_home(void);
const char *access_name(enum access access);
