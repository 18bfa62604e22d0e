/* One launch, from a loaded policy to the command. `check` and `approve` take the same steps, dry. */
#pragma once

#include "launcher/prepare/secrets.h"
#include "launcher/prepare/vet.h"

struct launch {
    struct context *context;
    bool dry; /* Make nothing, read no secret, run nothing. */
    int abi;  /* Asked of the kernel if it is 0. */
    struct command command;
    const struct section *program; /* NULL for an unlisted command. */
    struct quarters quarters;
    struct plan plan;
    const char *start; /* The directory that the command finds itself in. */
    struct vetted_program vetted;
    struct secrets secrets;
};

/* Decides the plan for `launch->program`. */
MUST_USE bool launch_plan(struct launch *launch, struct error *err);
/* Finds the command, matches it against the allowlist, decides the plan, and vets the file. */
MUST_USE bool launch_prepare(struct launch *launch, struct error *err);
/* What a person is asked to approve. */
const char *launch_describe(const struct launch *launch);
/* Confines this process and execs the vetted program. It returns only if that fails. */
void launch_become(struct launch *launch, struct error *err);
