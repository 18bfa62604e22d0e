/* From a command that the allowlist let through to the exact file and words that exec will get. */
#pragma once

#include "launcher/prepare/command.h"
#include "launcher/prepare/workdirs.h"

/* A program that passed every check. It holds the very file that was judged, or a private copy of its bytes. */
struct vetted_program {
    const struct resolved_path *file; /* The program itself, or its interpreter. A sealed memfd has no path. */
    char **words;
    const struct resolved_path *directory; /* Where it starts. */
    const char *digest;                    /* Of a pinned, high-tier or confirmed program. */
    const char *form;                      /* How it runs, in words, for `check`. */
    const char *path;                      /* To exec in place of the descriptor; almost always NULL. */
};

/* `vetted->directory` is set beforehand. Adds to the plan what the program needs in order to start. */
MUST_USE bool vet_command(const struct command *command, struct quarters *quarters, struct plan *plan,
                          struct vetted_program *vetted, struct error *err);

/* The step of vet_command that checks a listed program's pin, and puts a copy in the place of what could change. */
MUST_USE bool seal_program(struct quarters *quarters, struct plan *plan, struct bytes head, const struct script *script,
                           struct vetted_program *vetted, struct error *err);
