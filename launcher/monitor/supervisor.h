/* stile as the command's parent: for PID 1, a high-tier clean-up, the mask, a timeout, or --explain. */
#pragma once

#include "launcher/prepare/launch.h"

bool supervisor_is_needed(const struct launch *launch);
/* Runs the command in a child, to its end. `*status` is as from wait. */
MUST_USE bool supervise(struct launch *launch, int *status, struct error *err);
