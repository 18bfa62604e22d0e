#include "policy/language/dotenv.h"

#include "policy/language/policy.h"

struct reader {
    struct arena *arena;
    const char *at;
    struct origin origin;
};

static void skip_blanks(struct reader *reader)
{
    reader->at += strspn(reader->at, " \t");
}

/* Skips blanks, a comment and the line's end. False if something else is there. */
static bool finish_line(struct reader *reader)
{
    skip_blanks(reader);
    if (*reader->at == '#')
        reader->at += strcspn(reader->at, "\n");
    if (*reader->at && *reader->at != '\n')
        return false;
    reader->at += *reader->at == '\n';
    reader->origin.line++;
    return true;
}

/* Only double quotes know escapes. A backslash before any other character stays. */
static bool read_quoted(struct reader *reader, struct text *value)
{
    static const char escapes[] = "nrt\"\\$";
    static const char meanings[] = "\n\r\t\"\\$";
    char quote = *reader->at++;
    for (; *reader->at && *reader->at != quote; reader->at++) {
        const char *escape =
            quote == '"' && reader->at[0] == '\\' && reader->at[1] ? strchr(escapes, reader->at[1]) : NULL;
        reader->origin.line += *reader->at == '\n';
        text_add_bytes(value, escape ? &meanings[escape - escapes] : reader->at, 1);
        reader->at += escape != NULL;
    }
    return *reader->at && *reader->at++ == quote;
}

static void read_bare(struct reader *reader, struct text *value)
{
    const char *end = reader->at;
    while (*end && *end != '\n' && (*end != '#' || !text_is_blank(end[-1])))
        end++;
    while (end > reader->at && text_is_blank(end[-1]))
        end--;
    text_add_bytes(value, reader->at, (size_t)(end - reader->at));
    reader->at = end;
}

static bool read_assignment(struct reader *reader, struct assignment *assignment, struct error *err)
{
    assignment->origin = reader->origin;
    if (text_starts(reader->at, "export") && text_is_blank(reader->at[6])) {
        reader->at += 6;
        skip_blanks(reader);
    }
    const char *name = reader->at;
    reader->at += text_name_length(name);
    while (reader->at > name
           && (*reader->at == '.' || *reader->at == '-' || text_name_length(reader->at)
               || (*reader->at >= '0' && *reader->at <= '9')))
        reader->at++;
    assignment->name = arena_copy(reader->arena, name, (size_t)(reader->at - name));
    skip_blanks(reader);
    if (!*assignment->name || *reader->at != '=')
        return FAIL_AT(err, reader, "expected NAME=VALUE or a # comment; a value of several lines needs quotes");
    reader->at++;
    skip_blanks(reader);

    struct text value = {.arena = reader->arena};
    if (*reader->at != '"' && *reader->at != '\'')
        read_bare(reader, &value);
    else if (!read_quoted(reader, &value))
        return FAIL_AT(err, assignment, "the quote that opens this value is never closed");
    assignment->value = value.data ? value.data : "";
    return finish_line(reader) || FAIL_AT(err, reader, "text follows the quote that closes the value");
}

bool dotenv_parse(struct arena *arena, const char *file, struct bytes bytes, struct assignment **assignments,
                  struct error *err)
{
    struct reader reader = {.arena = arena, .origin = {file, 1}};
    *assignments = NULL;
    if (bytes.length > POLICY_FILE_MAX)
        return FAIL(err, "%s: the file is larger than the limit of 1 MiB", file);
    if (bytes_are_utf16(bytes))
        return FAIL_AT(err, &reader, "the file is UTF-16; save it as UTF-8");
    struct text text = {.arena = arena};
    for (struct bytes rest = bytes_without_mark(bytes); rest.length; reader.origin.line++) {
        struct bytes line = bytes_take_line(&rest);
        if (memchr(line.data, '\0', line.length))
            return FAIL_AT(err, &reader, "a NUL byte cannot be part of a variable");
        if (memchr(line.data, '\r', line.length))
            return FAIL_AT(err, &reader, "a carriage return stands alone; lines must end in LF or CRLF");
        text_add_bytes(&text, line.data, line.length);
        text_add(&text, "\n");
    }
    reader.at = text.data ? text.data : "";
    reader.origin.line = 1;
    for (size_t count = 0; *reader.at;) {
        if (finish_line(&reader))
            continue;
        if (++count > POLICY_ENTRY_MAX)
            return FAIL_AT(err, &reader, "more entries than the limit of 10,000");
        *assignments = NEW(arena, struct assignment);
        if (!read_assignment(&reader, *assignments, err))
            return false;
        assignments = &(*assignments)->next;
    }
    return true;
}
