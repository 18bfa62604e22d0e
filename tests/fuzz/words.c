/* Argument words and globs. The input is an `args` value, and then one argument after each NUL. */
#include "fuzz.h"

#include "policy/language/words.h"

#include <fnmatch.h>

/* stile has no named classes, and POSIX leaves an open set and a last backslash to the implementation. */
static bool fnmatch_should_agree(const char *glob)
{
    const char *set = NULL; /* The first member of the open set. */
    if (strstr(glob, "[:") || strstr(glob, "[=") || strstr(glob, "[."))
        return false;
    for (const char *at = glob; *at; at++) {
        if (*at == '\\') {
            if (!*++at)
                return false;
        } else if (!set && *at == '[') {
            set = at + 1 + (at[1] == '!' || at[1] == '^');
        } else if (set && *at == ']' && at > set) {
            set = NULL;
        }
    }
    return !set;
}

static void check_glob(const char *glob, const char *text)
{
    bool matches = glob_match(glob, text);
    if (fnmatch_should_agree(glob))
        CHECK(matches == (fnmatch(glob, text, 0) == 0));
    if (glob_is_literal(glob) && !strchr(glob, '\\'))
        CHECK(matches == text_equal(glob, text));
}

/* Words quoted for a shell split into the same words, and as an `args` line they permit those and no more. */
static void check_quoting(struct arena *arena, char **arguments, size_t count)
{
    struct words words;
    CHECK(words_split(arena, text_shell_words(arena, arguments), &words));
    CHECK(words.plain && words.count == count && !words.items[count]);
    for (size_t i = 0; i < count; i++)
        CHECK(text_equal(words.items[i], arguments[i]) && glob_is_literal(words.globs[i]));
    CHECK(words_match(&words, arguments));
    if (count && !text_equal(arguments[count - 1], "..."))
        CHECK(!words_match(&words, arguments + 1));
}

void fuzz(struct arena *arena, struct bytes input)
{
    const char *line = arena_copy(arena, input.data, input.length);
    char **arguments = NEW(arena, char *);
    size_t count = 0;
    for (size_t at = strlen(line) + 1; at <= input.length; at += strlen(line + at) + 1)
        *PUSH(arena, arguments, count) = arena_copy(arena, line + at, strlen(line + at));
    line = arena_copy(arena, line, strlen(line));

    check_quoting(arena, arguments, count);
    check_glob(line, count ? arguments[0] : line);
    struct words words;
    if (!words_split(arena, line, &words))
        return;
    CHECK(words.end <= strlen(line) && !words.items[words.count]);
    bool rest = words.count && text_equal(words.globs[words.count - 1], "...");
    bool permitted = words_match(&words, arguments);
    CHECK(!permitted || (rest ? count + 1 >= words.count : count == words.count));
    for (size_t i = 0; i < words.count - rest && i < count; i++) {
        check_glob(words.globs[i], arguments[i]);
        CHECK(!glob_is_literal(words.globs[i]) || glob_match(words.globs[i], words.items[i]));
        CHECK(!permitted || *arguments[i] != '-' || *words.items[i] == '-');
    }
}
