/* Answers the pure core's questions about the machine that stile runs on. */
#pragma once

#include "policy/plan/machine.h"

extern const struct machine this_machine;
