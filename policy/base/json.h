/* Writing JSON. Each function adds the comma that is due, and the member's `name` unless that is NULL. */
#pragma once

#include "policy/base/text.h"

/* Adds `token` as it is: the `{` or `[` that the caller will close. */
void json_open(struct text *json, const char *name, const char *token);
/* NULL becomes null. A byte that is not UTF-8 becomes \u00XX. */
void json_add_string(struct text *json, const char *name, const char *value);
void json_add_strings(struct text *json, const char *name, char *const *values);
void json_add_number(struct text *json, const char *name, long long value);
void json_add_boolean(struct text *json, const char *name, bool value);
