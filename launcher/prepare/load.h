/* Everything that a command works from: the options, the policy as this machine resolves it, and stile's stores. */
#pragma once

#include "launcher/cli/options.h"
#include "launcher/store/trust.h"
#include "launcher/system/user.h"
#include "policy/language/dotenv.h"
#include "policy/language/profile.h"
#include "policy/plan/plan.h"

struct context {
    struct host host;
    struct options options;
    struct state_directory state;
    struct source source;
    struct trust trust;
    struct policy policy;
    struct profile_loader profiles;
    struct section user_profiles; /* An entry for each of the user's profile files that was read. */
    struct table places;          /* By written path, so that each is looked up once. */
    struct table surveyed_profiles;
    struct resolved_policy site;
    const struct entry *key_option; /* The first option that a high-tier launch must refuse. */
    bool reviewed;                  /* The survey is complete, and found nothing to refuse. */
    bool rootless;                  /* Neither the policy nor an option names a root. */
    struct user user;
    struct runtime_directory runtime;
    struct runtime_directory shared; /* In /tmp or /dev/shm, for the command's user; opened only where it is needed. */
};

/* Finds the policy, reads it, and notes whether it is trusted. `file` takes the place of -p where it is given. */
MUST_USE bool context_read(struct context *context, const char *file, struct error *err);
/* Parses the bytes that were read, and applies the options and the profiles. */
MUST_USE bool context_parse(struct context *context, struct error *err);
/* Looks up every path of the policy, and reviews what it grants. */
MUST_USE bool context_survey(struct context *context, struct error *err);
/* All three, for a policy that must be trusted. */
MUST_USE bool context_load(struct context *context, struct error *err);

/* Where a line must go to apply to `program`, or to an unlisted command, in words. */
const char *context_where_to_add(const struct context *context, const struct section *program);

/* The place of an absolute path, which is looked up only the first time. */
const struct resolved_path *survey_path(struct context *context, const char *path);
/* Gives each path of `section` its place. */
MUST_USE bool survey_section(struct context *context, struct section *section, struct error *err);
/* Adds a rule for each part of each carved tree, so that what holds nothing writable can be executed. */
MUST_USE bool survey_carved_trees(struct arena *arena, struct plan *plan, struct error *err);
MUST_USE bool survey_env_files(const struct context *context, const struct assignment **assignments, struct error *err);
/* `text` with the real home for a leading `~`; NULL if there is no home. */
const char *survey_expand_home(const struct context *context, const char *text);
