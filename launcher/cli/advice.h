/* Warnings about a policy that is valid, but leaves open something that its author may take for closed. */
#pragma once

#include "launcher/prepare/launch.h"

/* What runs later outside the fence, and so should not be writable inside it. NULL follows the last. */
extern const char *const advice_run_outside[];

/* All warnings for this plan. NULL follows the last. */
char **advice_collect(const struct launch *launch);
/* A warning if the program's pin does not seal all the code that it plainly runs; else NULL. */
const char *advice_for_script(const struct context *context, const struct section *program);
