/* The subcommands. One that fails fills in `err`; one that does its job may still set `*status`, as for a "no". */
#pragma once

#include "launcher/prepare/load.h"

typedef bool subcommand_function(struct context *context, int *status, struct error *err);

subcommand_function run_launch, run_init, run_trust, run_pin, run_check, run_why, run_approve, run_fs;
void help_print(struct arena *arena);
/* A warning if a sandbox of this policy could replace the running stile; else NULL. */
const char *launch_binary_warning(const struct context *context);
