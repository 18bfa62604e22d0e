/* A parsed policy: sections of entries, each with its checked value and the line it came from. */
#pragma once

#include "policy/base/error.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "policy/language/keys.h"
#include "policy/language/words.h"

#include <stdint.h>

enum { POLICY_FORMAT = 1, POLICY_FILE_MAX = 1 << 20, POLICY_LINE_MAX = 8 << 10, POLICY_ENTRY_MAX = 10000 };
enum { SECRET_MAX = 64 << 10, DIGEST_LENGTH = 64 };

struct entry {
    struct entry *next;  /* The next with the same key in its section. */
    struct entry *after; /* The next with any key. */
    enum key key;
    struct origin origin;
    const struct entry *use;           /* The policy's own `use` line, if a profile brought this one. */
    const char *text;                  /* The value, less its quotes and a path's leading `-`. */
    uint64_t number;                   /* A port, descriptor, choice, amount or number of seconds. */
    const struct words *words;         /* For VALUE_WORDS. */
    const struct resolved_path *place; /* Set by the launcher, for a path and for a `command`'s program. */
    unsigned start, end;               /* The value's bytes in its file. */
    int resource;                      /* For `limit`. */
    bool optional;
    bool option;   /* From the command line. */
    bool built_in; /* From a built-in profile, where ${NAME} and a last `*` are expanded. */
};

struct section {
    struct section *next;
    enum key_flag kind; /* IN_TOP, IN_PROGRAM, IN_SECRET or IN_PROFILE. */
    const char *name;
    struct origin origin;
    struct entry *first[KEY_COUNT], *last[KEY_COUNT];
    struct entry *entries, *last_entry;
    struct table secrets; /* A program's `secret` lines, by the name of the variable. */
};

struct policy {
    struct section system; /* The baseline that every launch gets. */
    struct section top;
    struct section *programs, *secrets;
    struct table secrets_by_name;
    struct table secret_variables; /* The launcher's variables that are a secret's source. */
    bool has_high_tier;
    bool confirms;
};

#define FOR_EACH_ENTRY(entry, section) for (__auto_type(entry) = (section)->entries; (entry); (entry) = (entry)->after)
/* The baseline, the top level, each program and each secret. */
#define FOR_EACH_SECTION(section, policy) \
    for (__auto_type(section) = &(policy)->system; (section); (section) = policy_next_section(policy, section))

MUST_USE bool policy_parse(struct arena *arena, const char *file, struct bytes bytes, struct policy *policy,
                           struct error *err);
/* Parses a profile into a section of its own. */
MUST_USE bool policy_parse_fragment(struct arena *arena, const char *file, struct bytes bytes, struct section *fragment,
                                    struct error *err);
/* Checks the rules that span lines, and fills in the policy's summary fields. policy_parse ends with it. */
MUST_USE bool policy_validate(struct arena *arena, struct policy *policy, struct error *err);
/* Checks `text` as a value of `entry->key`, and fills in the entry. */
MUST_USE bool value_parse(struct arena *arena, const char *text, struct entry *entry, struct error *err);
/* 1 for yes, true or on; 0 for their opposites; else -1. */
int value_switch(const char *text);
/* `KEY = VALUE`, quoted so that the parser reads `value` back; NULL if no line can hold it. */
const char *value_line(struct arena *arena, const char *key, const char *value);

/* Appends a copy of `entry`. */
struct entry *section_add(struct arena *arena, struct section *section, const struct entry *entry);
/* "; did you mean 'NAME'?" for a section from `first` on whose name is close to `name`; else "". */
const char *section_guess(struct arena *arena, const struct section *first, const char *name);
struct section *policy_next_section(const struct policy *policy, const struct section *section);
/* The line of the policy that answers for `entry`: itself, or the `use` line that brought it. */
const struct entry *entry_source(const struct entry *entry);

static inline uint64_t section_number(const struct section *section, enum key key, uint64_t otherwise)
{
    return section && section->first[key] ? section->first[key]->number : otherwise;
}

static inline bool entry_is_hole(const struct entry *entry)
{
    return entry->key == KEY_PROTECT || entry->key == KEY_HIDE;
}

static inline bool program_is_high(const struct section *program)
{
    return section_number(program, KEY_TIER, 0) == TIER_HIGH;
}

static inline const char *secret_variable(const struct section *secret)
{
    return secret->first[KEY_AS] ? secret->first[KEY_AS]->text : secret->name;
}
