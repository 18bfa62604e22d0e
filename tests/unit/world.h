/*
 * A made-up machine on which to judge a policy. The root is /work, the home is /home/u, and stile keeps its state in
 * /var/stile and its runtime files in /run/stile. Of the baseline's paths it has only /usr. Any other path is there, as
 * a directory, unless its last name says otherwise:
 *
 *     absent    ENOENT          file    a regular file
 *     locked    EACCES          twin    a regular file with two names
 *     foreign   EACCES, from    broken  EIO
 *               another user    sealed  a directory that cannot be listed (EIO)
 *                               fifo    a named pipe
 *
 * What lies beneath "/the mirror" is the same file as what has that path beneath /.
 */
#pragma once

#include "unit.h"

#include "policy/language/profile.h"
#include "policy/plan/lookup.h"
#include "policy/plan/plan.h"

struct world {
    char *const *links;       /* Pairs of a symlink's path and its absolute target. */
    char *const *listings;    /* Pairs of a directory and its names, between blanks. The others are empty. */
    char *const *environment; /* The caller's, for the paths of built-in profiles. */
    char *const *options;     /* Pairs of a key and its value, typed in /here. */
    const char *mounts;       /* The text of mountinfo. "locked" makes it unreadable. */
    bool whole_baseline, as_root, no_home, no_directory, no_policy_file;
};
extern struct world world;

/* Changes the machine until the end of the block, as in WORLD(.links = WORDS("/bin", "/usr/bin")). */
#define WORLD(...)                                                                                    \
    __attribute__((cleanup(world_reset), unused)) struct world changed_world = world = (struct world) \
    {                                                                                                 \
        __VA_ARGS__                                                                                   \
    }
void world_reset(struct world *changed);

const struct resolved_path *path_at(const char *path);

/* Looks up `source`, with its profiles, as the policy /work/p. Where it names no root, the root is /work. */
bool resolve(const char *source, struct resolved_policy *resolved);
struct resolved_policy *resolved_of(const char *source);

/* Decides for the first program, or for an unlisted command where there is none. The private HOME is /private/home. */
bool decide(const char *source, struct facts facts, const struct plan **plan);
const struct plan *plan_of(const char *source, struct facts facts);
