/* Words as a shell groups them, and the globs that match them. Nothing is expanded. */
#pragma once

#include "policy/base/arena.h"
#include "policy/base/glob.h"

struct words {
    size_t count;
    char **items; /* Without their quotes. NULL follows the last. */
    char **globs; /* The same words as globs, in which what was quoted matches only itself. */
    size_t end;   /* Where the last word ends in the text. */
    bool plain;   /* A shell would see these very words: no operator, expansion or comment. */
};

/* Splits at blanks, up to a `#` that starts a word. False if a quote is left open. */
MUST_USE bool words_split(struct arena *arena, const char *text, struct words *words);
/* Whether `arguments` fit an `args` line. */
bool words_match(const struct words *words, char *const *arguments);
