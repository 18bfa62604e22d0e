/* The subcommands. One that fails fills in `err`. One that does its job may still set `*status`, as for a "no". */
#pragma once

#include "launcher/cli/options.h"

typedef bool subcommand_function(struct arena *arena, const struct options *options, const struct request *request,
                                 int *status, struct error *err);

subcommand_function run_launch, run_init, run_trust, run_pin, run_check, run_why, run_approve, run_fs, run_clean;
void help_print(struct arena *arena);
