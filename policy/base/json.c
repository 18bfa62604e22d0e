#include "policy/base/json.h"

void json_open(struct text *json, const char *name, const char *token)
{
    if (json->length && json->data[json->length - 1] != '{' && json->data[json->length - 1] != '[')
        text_add(json, ",");
    if (name) {
        text_add(json, "\"");
        text_add(json, name);
        text_add(json, "\":");
    }
    text_add(json, token);
}

void json_add_string(struct text *json, const char *name, const char *value)
{
    json_open(json, name, value ? "\"" : "null");
    if (value) {
        text_add_escaped(json, value, true);
        text_add(json, "\"");
    }
}

void json_add_strings(struct text *json, const char *name, char *const *values)
{
    json_open(json, name, "[");
    while (*values)
        json_add_string(json, NULL, *values++);
    text_add(json, "]");
}

void json_add_number(struct text *json, const char *name, long long value)
{
    json_open(json, name, arena_format(json->arena, "%lld", value));
}

void json_add_boolean(struct text *json, const char *name, bool value)
{
    json_open(json, name, value ? "true" : "false");
}
