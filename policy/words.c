#include "policy/words.h"

#include "policy/text.h"

static void add_literal(struct text *item, struct text *glob, const char *byte)
{
    text_add_bytes(item, byte, 1);
    text_add(glob, strchr("*?[]\\.", *byte) ? "\\" : "");
    text_add_bytes(glob, byte, 1);
}

/* Reads one word, and returns where it ends, or NULL in an open quote. */
static const char *read_word(const char *at, struct text *item, struct text *glob, bool *plain)
{
    char quote = 0;
    for (; *at && (quote || !text_is_blank(*at)); at++) {
        if (quote ? *at == quote : *at == '"' || *at == '\'') {
            quote = (char)(quote ? 0 : *at);
        } else if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`\n", at[1])))) {
            *plain &= *++at != '\n';
            add_literal(item, glob, at);
        } else if (quote) {
            *plain &= quote == '\'' || !strchr("$`", *at);
            add_literal(item, glob, at);
        } else {
            *plain &= !strchr("|&;<>()$`*?[{~\n", *at);
            text_add_bytes(item, at, 1);
            text_add_bytes(glob, at, 1);
        }
    }
    return quote ? NULL : at;
}

bool words_split(struct arena *arena, const char *text, struct words *words)
{
    *words = (struct words){.items = NEW(arena, char *), .plain = true};
    const char *at = text + strspn(text, " \t");
    for (size_t globs = 0; *at && *at != '#'; at += strspn(at, " \t")) {
        struct text item = {.arena = arena};
        struct text glob = {.arena = arena};
        text_add(&item, "");
        text_add(&glob, "");
        at = read_word(at, &item, &glob, &words->plain);
        if (!at)
            return false;
        *PUSH(arena, words->items, words->count) = item.data;
        *PUSH(arena, words->globs, globs) = glob.data;
        words->end = (size_t)(at - text);
    }
    words->plain &= !*at;
    return true;
}

bool words_match(const struct words *words, char *const *arguments)
{
    for (size_t i = 0; i < words->count; i++) {
        if (i + 1 == words->count && text_equal(words->globs[i], "..."))
            return true;
        /* A wildcard must not let an operand turn into an option. */
        if (!arguments[i] || (*arguments[i] == '-' && *words->items[i] != '-')
            || !glob_match(words->globs[i], arguments[i]))
            return false;
    }
    return !arguments[words->count];
}

/* Matches `byte` against the set that starts at `glob`, and returns what follows the set. NULL if it is no set. */
static const char *match_set(const char *glob, unsigned char byte, bool *matched)
{
    bool negated = glob[1] == '!' || glob[1] == '^';
    bool found = false;
    const char *at = glob + 1 + negated;
    do {
        at += at[0] == '\\' && at[1];
        if (!*at)
            return NULL;
        unsigned char low = (unsigned char)*at++;
        unsigned char high = low;
        if (at[0] == '-' && at[1] && at[1] != ']') {
            at += 1 + (at[1] == '\\' && at[2]);
            high = (unsigned char)*at++;
        }
        found |= byte >= low && byte <= high;
    } while (*at != ']');
    *matched = found != negated;
    return at + 1;
}

/* What follows the first element of `glob` if that element matches `byte`, else NULL. */
static const char *match_one(const char *glob, char byte)
{
    bool matched = false;
    const char *after = *glob == '[' ? match_set(glob, (unsigned char)byte, &matched) : NULL;
    if (after)
        return matched ? after : NULL;
    if (*glob == '?')
        return glob + 1;
    glob += glob[0] == '\\' && glob[1];
    return *glob == byte ? glob + 1 : NULL;
}

bool glob_match(const char *glob, const char *text)
{
    /* Only the latest star is ever retried: what an earlier one could take, this one can too. */
    const char *star = NULL;
    const char *retry = NULL;
    while (*text) {
        if (*glob == '*') {
            star = ++glob;
            retry = text;
        } else if ((glob = match_one(glob, *text))) {
            text++;
        } else if (star) {
            glob = star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return !glob[strspn(glob, "*")];
}

bool glob_is_literal(const char *glob)
{
    for (; *glob; glob++) {
        if (strchr("*?[", *glob))
            return false;
        glob += glob[0] == '\\' && glob[1];
    }
    return true;
}

bool glob_list_match(const char *globs, const char *text)
{
    while (*globs) {
        char glob[64] = "";
        size_t length = strcspn(globs, " ");
        if ((*globs == *text || *globs == '*') && length < sizeof glob && glob_match(memcpy(glob, globs, length), text))
            return true;
        globs += length + (globs[length] == ' ');
    }
    return false;
}
