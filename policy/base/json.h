/* Writing JSON. Each function adds the comma that is due, and the member's `name` unless that is NULL. */
#pragma once

#include "policy/base/text.h"

#define json_string json_add_string /* jansson, which reads JSON, has a function of this name. */

/* Adds `token` as it is: the `{` or `[` that the caller will close. */
void json_open(struct text *json, const char *name, const char *token);
/* NULL becomes null. A byte that is not UTF-8 becomes \u00XX. */
void json_string(struct text *json, const char *name, const char *value);
void json_strings(struct text *json, const char *name, char *const *values);
void json_number(struct text *json, const char *name, long long value);
void json_boolean(struct text *json, const char *name, bool value);
