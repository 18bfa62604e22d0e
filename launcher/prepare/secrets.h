/* The secrets of one high-tier launch. Their values live only in this arena, which is wiped. */
#pragma once

#include "launcher/prepare/workdirs.h"
#include "policy/base/mask.h"

struct secret {
    const struct section *section;
    const struct entry *source; /* The first that was present. */
    struct bytes exact;         /* As the source gave it. */
    struct bytes value;         /* Less a byte-order mark and a line ending, where the source is a file or a command. */
};

struct secrets {
    struct arena arena;
    struct secret *items;
    size_t count;
    struct mask mask;
    struct table environment; /* The launcher's variables, where a secret has one as its source. */
};

/* With `dry`, only finds each secret's source, as far as that can be told without reading or running it. */
MUST_USE bool secrets_read(const struct context *context, const struct section *program, bool dry,
                           struct secrets *secrets, struct error *err);
/* Puts each secret, or the path of its file, among the plan's variables. */
MUST_USE bool secrets_deliver(const struct secrets *secrets, struct quarters *quarters, struct plan *plan,
                              struct error *err);
/* `text` with any secret that has been read replaced by `***`. `secrets` may be NULL. */
const char *secrets_conceal(struct arena *arena, const struct secrets *secrets, const char *text);
/* Wipes the values, and the launcher's own variables that are sources. */
void secrets_wipe(const struct context *context, struct secrets *secrets);

/* Runs a `command` source, unconfined, and collects its output in `arena`. */
MUST_USE bool secret_command_run(const struct context *context, const struct entry *source, struct arena *arena,
                                 struct bytes *output, struct error *err);
/* Refuses a `command` source whose interpreter or script a sandbox could change. */
MUST_USE bool secret_command_check(const struct context *context, const struct entry *source, struct error *err);
