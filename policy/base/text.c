#include "policy/base/text.h"

#include <stdio.h>

#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
    if (!text->data || text->length + length >= text->capacity) {
        text->capacity = 2 * text->length + length + 32;
        char *larger = arena_allocate(text->arena, text->capacity);
        text->data = text->data ? memcpy(larger, text->data, text->length) : larger;
    }
    if (length)
        memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

/* The length of the valid UTF-8 sequence at `at`, or 0. */
static size_t decode(const unsigned char *at, unsigned *code)
{
    *code = *at;
    if (*at < 0x80)
        return 1;
    if (*at < 0xc2 || *at > 0xf4)
        return 0;
    size_t length = *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    unsigned value = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (at[i] & 0x3fU);
    }
    if ((length == 3 && value < 0x800) || (length == 4 && value < 0x10000) || value > 0x10ffff
        || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code = value;
    return length;
}

static bool misleads_the_eye(unsigned code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0xa0) || (code >= 0x200b && code <= 0x200f) || code == 0x61c
           || code == 0xfeff || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2060 && code <= 0x2069);
}

/* Adds the character at `at`, which is not plain ASCII, and returns its length. */
static size_t add_special(struct text *text, const char *at, bool json)
{
    unsigned code = 0;
    size_t length = decode((const unsigned char *)at, &code);
    char escape[16];
    if (!length || misleads_the_eye(code)) {
        (void)snprintf(escape, sizeof escape, json || length > 1 ? "\\u%04x" : "\\x%02x", code);
        text_add(text, code == '\n' ? "\\n" : code == '\t' ? "\\t" : escape);
    } else {
        text_add(text, json && (code == '"' || code == '\\') ? "\\" : "");
        text_add_bytes(text, at, length);
    }
    return length ? length : 1;
}

void text_add_escaped(struct text *text, const char *string, bool json)
{
    for (const char *at = string; *at;) {
        size_t plain = 0;
        while (at[plain] >= ' ' && at[plain] <= '~' && at[plain] != '"' && at[plain] != '\\')
            plain++;
        text_add_bytes(text, at, plain);
        at += plain;
        at += *at ? add_special(text, at, json) : 0;
    }
}

const char *text_visible(struct arena *arena, const char *string)
{
    struct text text = {.arena = arena};
    text_add_escaped(&text, string, false);
    return text.data ? text.data : "";
}

const char *text_shell_words(struct arena *arena, char *const *words)
{
    struct text text = {.arena = arena};
    for (size_t i = 0; words[i]; i++) {
        bool plain = *words[i] && !words[i][strspn(words[i], LETTERS_AND_DIGITS "_-+=@%:,./")];
        text_add(&text, i ? " " : "");
        text_add(&text, plain ? "" : "'");
        for (const char *at = words[i]; *at; at++)
            text_add_bytes(&text, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
        text_add(&text, plain ? "" : "'");
    }
    return text.data ? text.data : "";
}

size_t text_name_length(const char *text)
{
    return *text >= '0' && *text <= '9' ? 0 : strspn(text, LETTERS_AND_DIGITS "_");
}

bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.length == b.length && (!a.length || memcmp(a.data, b.data, a.length) == 0);
}

bool bytes_are_utf16(struct bytes bytes)
{
    const char *at = bytes.data;
    if (bytes.length >= 2 && (memcmp(at, "\xff\xfe", 2) == 0 || memcmp(at, "\xfe\xff", 2) == 0))
        return true;
    return bytes.length >= 4 && !at[0] != !at[1] && !at[0] == !at[2] && !at[1] == !at[3];
}

struct bytes bytes_without_mark(struct bytes bytes)
{
    if (bytes.length >= 3 && memcmp(bytes.data, "\xef\xbb\xbf", 3) == 0)
        return (struct bytes){bytes.data + 3, bytes.length - 3};
    return bytes;
}

struct bytes bytes_without_line_end(struct bytes bytes)
{
    if (bytes.length && bytes.data[bytes.length - 1] == '\n')
        bytes.length -= bytes.length > 1 && bytes.data[bytes.length - 2] == '\r' ? 2 : 1;
    return bytes;
}

struct bytes bytes_take_line(struct bytes *rest)
{
    const char *end = memchr(rest->data, '\n', rest->length);
    struct bytes line = {rest->data, end ? (size_t)(end - rest->data) + 1 : rest->length};
    *rest = (struct bytes){rest->data + line.length, rest->length - line.length};
    line.length -= end != NULL;
    line.length -= line.length && line.data[line.length - 1] == '\r';
    return line;
}
