/* Which file is the policy, and its bytes. They are read once: the bytes judged are the bytes parsed. */
#pragma once

#include "launcher/system/directory.h"
#include "launcher/system/host.h"
#include "policy/base/text.h"

#define POLICY_NAME "stile.policy"
#define SYSTEM_POLICIES "/etc/stile"
#define NO_POLICY "there is no " POLICY_NAME " here or above; write one with 'stile init', or name one with -p"

struct source {
    const char *name;                  /* As messages call it. */
    const struct resolved_path *place; /* NULL for the empty policy. */
    bool named; /* Chosen by the operator, or the one in /etc; not found from the working directory. */
    struct bytes bytes;
};

/* `option` is -p, or NULL. A trusted policy that has vanished is found too, and then fails to be read. */
MUST_USE bool source_find(const struct host *host, const struct state_directory *state, const char *option,
                          struct source *source, struct error *err);
MUST_USE bool source_read(const struct host *host, struct source *source, struct error *err);
/* $XDG_CONFIG_HOME/stile, or NULL. */
const char *source_user_directory(const struct host *host);
