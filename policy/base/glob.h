/* Wildcard patterns, as a shell reads them. */
#pragma once

#include <stdbool.h>

/* `*`, `?`, `[set]` and backslash, in time proportional to the product of the lengths at worst. */
bool glob_match(const char *glob, const char *text);
bool glob_is_literal(const char *glob);
/* Whether `text` matches one of the globs in a list that blanks separate. */
bool glob_list_match(const char *globs, const char *text);
