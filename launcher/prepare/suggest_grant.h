/* The line that would allow a denied access, for --explain, `why` and the refusal of a command. */
#pragma once

#include "launcher/prepare/load.h"

struct offer {
    const char *line;    /* NULL where there must not or cannot be one. */
    const char *warning; /* Why it should not be pasted without thought; or NULL. */
};

/* Finds where the user's credentials really lie, as dotfiles are often links. Call it before suggest_fold. */
void offer_prepare(struct context *context);
/* Names a built-in profile where one grants the access. `program` is NULL for an unlisted command. */
struct offer offer_for(struct context *context, const struct section *program, const char *path, enum access access);
/* The line, with its warning as a comment. */
const char *offer_text(struct arena *arena, struct offer offer);
