/* Sections, and the rules that span their lines. */
#include "policy/language/policy.h"

struct entry *section_add(struct arena *arena, struct section *section, const struct entry *entry)
{
    struct entry *copy = NEW(arena, struct entry);
    *copy = *entry;
    copy->next = copy->after = NULL;
    *(section->last[copy->key] ? &section->last[copy->key]->next : &section->first[copy->key]) = copy;
    *(section->last_entry ? &section->last_entry->after : &section->entries) = copy;
    section->last[copy->key] = section->last_entry = copy;
    return copy;
}

struct section *policy_next_section(const struct policy *policy, const struct section *section)
{
    if (section == &policy->system)
        return (struct section *)&policy->top;
    struct section *next = section == &policy->top ? policy->programs : section->next;
    return next || section->kind == IN_SECRET ? next : policy->secrets;
}

const struct entry *entry_source(const struct entry *entry)
{
    return entry->use ? entry->use : entry;
}

const char *section_guess(struct arena *arena, const struct section *first, const char *name)
{
    FOR_EACH (section, first)
        if (word_distance(name, section->name) >= 0)
            return arena_format(arena, "; did you mean '%s'?", section->name);
    return "";
}

static bool validate_secret(struct arena *arena, struct policy *policy, const struct section *secret, struct error *err)
{
    if (!secret->first[KEY_FILE] && !secret->first[KEY_ENV] && !secret->first[KEY_DOTENV]
        && !secret->first[KEY_COMMAND])
        return FAIL_AT(err, secret, "secret %s has no source; add a 'file', 'env', 'dotenv' or 'command' line",
                       secret->name);
    const char *variable = secret_variable(secret);
    if (variable[text_name_length(variable)])
        return FAIL_AT(err, secret, "'%s' cannot be a variable's name; add 'as = NAME' with letters, digits and '_'",
                       variable);
    FOR_EACH (source, secret->first[KEY_ENV]) {
        if (!glob_is_literal(source->text))
            return FAIL_AT(err, source, "a secret's 'env' names one variable, not a glob");
        table_put(arena, &policy->secret_variables, source->text, secret);
    }
    FOR_EACH (source, secret->first[KEY_COMMAND]) {
        const char *program = source->words->count ? source->words->items[0] : "";
        if (*program != '/' && !text_starts(program, "~/"))
            return FAIL_AT(err, source, "'command' must start with a program's absolute path, not '%s'", program);
    }
    return true;
}

static bool validate_program(struct arena *arena, struct policy *policy, struct section *program, struct error *err)
{
    if (!program->first[KEY_PATH])
        return FAIL_AT(err, program, "program %s has no 'path' line", program->name);
    FOR_EACH (entry, program->first[KEY_SECRET]) {
        const struct section *secret = table_get(&policy->secrets_by_name, entry->text);
        if (!program_is_high(program))
            return FAIL_AT(err, entry, "only a high-tier program may name a secret; add 'tier = high' to program %s",
                           program->name);
        if (!secret)
            return FAIL_AT(err, entry, "there is no [secret %s] section%s", entry->text,
                           section_guess(arena, policy->secrets, entry->text));
        const struct entry *earlier = table_put(arena, &program->secrets, secret_variable(secret), entry);
        if (earlier)
            return FAIL_AT(err, entry, "program %s already gets the variable %s from line %u", program->name,
                           secret_variable(secret), earlier->origin.line);
    }
    policy->has_high_tier |= program_is_high(program);
    policy->confirms |= section_number(program, KEY_CONFIRM, false) != 0;
    return true;
}

bool policy_validate(struct arena *arena, struct policy *policy, struct error *err)
{
    FOR_EACH (secret, policy->secrets)
        if (!validate_secret(arena, policy, secret, err))
            return false;
    FOR_EACH (program, policy->programs)
        if (!validate_program(arena, policy, program, err))
            return false;
    return true;
}
