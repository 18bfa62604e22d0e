/*
 * A directory may be mounted twice, as with ostree's /sysroot or WSL's /mnt/wslg/distro. Landlock's rules are on inodes
 * and so reach every mount of it, while a hole's cover lies on only one. So every other path to a hole is a hole too.
 */
#pragma once

#include "policy/plan/resolved_policy.h"

/* Appends those other paths to `holes`. Refuses a file that has a second name, which cannot be found. */
MUST_USE bool mount_aliases_add(struct arena *arena, const struct machine *machine, struct grant **holes, size_t *count,
                                struct error *err);
