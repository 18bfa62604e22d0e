/* The policy parser, and the two things that write policy text: pinning, and the lines that stile suggests. */
#include "fuzz.h"

#include "policy/language/edit.h"

static const char digest[] = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff";

static const struct entry *skip_pin(const struct entry *entry)
{
    return entry && entry->key == KEY_SHA256 ? entry->after : entry;
}

static void check_same_but_for_pins(const struct section *old, const struct section *new)
{
    CHECK(new != NULL);
    CHECK(old->kind == new->kind && (!old->name || text_equal(old->name, new->name)));
    const struct entry *a = skip_pin(old->entries);
    const struct entry *b = skip_pin(new->entries);
    for (; a && b; a = skip_pin(a->after), b = skip_pin(b->after))
        CHECK(a->key == b->key && text_equal(a->text, b->text) && a->number == b->number && a->optional == b->optional);
    CHECK(!a && !b);
}

/* `bytes` less the value of each pin, and less the whole line of each pin that `other` lacks. */
static struct bytes without_pins(struct arena *arena, struct bytes bytes, const struct section *programs,
                                 const struct section *other)
{
    struct text text = {.arena = arena};
    size_t done = 0;
    for (; programs; programs = programs->next, other = other->next) {
        const struct entry *pin = programs->first[KEY_SHA256];
        if (!pin)
            continue;
        size_t start = pin->start;
        if (!other->first[KEY_SHA256]) {
            while (bytes.data[start] != '\n')
                start--;
            start -= bytes.data[start - 1] == '\r';
        }
        text_add_bytes(&text, bytes.data + done, start - done);
        done = pin->end;
    }
    text_add_bytes(&text, bytes.data + done, bytes.length - done);
    return (struct bytes){text.data, text.length};
}

/* The input's length picks the programs to pin. */
static void check_pinning(struct arena *arena, struct bytes input, struct policy *old)
{
    const char **digests = NULL;
    size_t count = 0;
    FOR_EACH (program, old->programs) {
        const char *chosen = (input.length + count) % 4 ? digest : NULL;
        *PUSH(arena, digests, count) = chosen;
    }
    struct bytes edited = edit_pins(arena, input, old, digests);
    struct policy new;
    struct error err;
    if (!policy_parse(arena, "policy", edited, &new, &err)) {
        /* A new line is indented like its neighbour, which may have left no room. */
        CHECK(edited.length > POLICY_LINE_MAX && strstr(err.text, "the limit of"));
        return;
    }

    const struct section *twin = &new.system;
    size_t index = 0;
    FOR_EACH_SECTION (section, old) {
        check_same_but_for_pins(section, twin);
        const char *wanted = section->kind == IN_PROGRAM && digests ? digests[index++] : NULL;
        if (!wanted && section->first[KEY_SHA256])
            wanted = section->first[KEY_SHA256]->text;
        const struct entry *pin = twin->first[KEY_SHA256];
        CHECK(pin ? wanted && text_equal(pin->text, wanted) : !wanted);
        twin = policy_next_section(&new, twin);
    }
    CHECK(!twin);
    CHECK(bytes_equal(without_pins(arena, input, old->programs, new.programs),
                      without_pins(arena, edited, new.programs, old->programs)));
    CHECK(bytes_equal(edit_pins(arena, edited, &new, digests), edited));

    char **difference = edit_difference(arena, input, edited);
    CHECK(!*difference == bytes_equal(input, edited));
    for (; *difference; difference++)
        CHECK(strcasestr(*difference, **difference == ' ' ? "[" : "sha256")
              && text_equal(text_visible(arena, *difference), *difference));
}

/* Whatever a denied path holds, the line that is suggested for it grants that path and nothing more. */
static void check_suggested_line(struct arena *arena, struct bytes name)
{
    const char *path = arena_format(arena, "/%s", arena_copy(arena, name.data, name.length));
    const char *line = value_line(arena, "read", path);
    struct policy policy;
    struct error err;
    if (!line)
        return;
    CHECK(policy_parse(arena, "policy", bytes_of(line), &policy, &err));
    const struct entry *entry = policy.top.entries;
    CHECK(entry && !entry->after && entry->key == KEY_READ && text_equal(entry->text, path));
}

void fuzz(struct arena *arena, struct bytes input)
{
    struct policy policy;
    struct section fragment;
    struct error err;
    if (policy_parse(arena, "policy", input, &policy, &err)) {
        FOR_EACH_SECTION (section, &policy)
            FOR_EACH_ENTRY (entry, section)
                CHECK(key_row(entry->key)->flags & section->kind && entry->start <= entry->end
                      && entry->end <= input.length);
        check_pinning(arena, input, &policy);
    } else {
        check_error(&err, "policy");
    }
    if (!policy_parse_fragment(arena, "profile", input, &fragment, &err))
        check_error(&err, "profile");
    check_suggested_line(arena, bytes_take_line(&input));
}
