#include "policy/plan/match.h"

#include "policy/plan/script.h"

static bool passes_through(const struct resolved_path *place, const struct link *link)
{
    FOR_EACH (other, place->links)
        if (text_equal(other->path, link->path))
            return true;
    return false;
}

static bool lists_file(const struct resolved_policy *site, const struct section *program, const char *typed,
                       const struct resolved_path *file)
{
    const struct resolved_path *listed = program->first[KEY_PATH]->place;
    if (!text_equal(listed->path, file->path))
        return false;
    /* A link planted at an entry's path does not draw in the file that it points to. */
    const struct link *escape = site_escape(site, listed);
    if (escape)
        return passes_through(file, escape);
    /* A multi-call binary is many programs, told apart by name. */
    const char *name = path_name(listed->written);
    return text_equal(name, path_name(listed->path)) || text_equal(name, path_name(typed));
}

static bool permits_arguments(const struct section *program, char *const *arguments)
{
    if (!program->first[KEY_ARGS])
        return !program_is_high(program) || !*arguments;
    FOR_EACH (args, program->first[KEY_ARGS])
        if (words_match(args->words, arguments))
            return true;
    return false;
}

const struct section *match_file(const struct resolved_policy *site, const char *typed,
                                 const struct resolved_path *file)
{
    FOR_EACH (program, site->policy->programs)
        if (lists_file(site, program, typed, file))
            return program;
    return NULL;
}

static const char *permitted_lists(struct arena *arena, const struct resolved_policy *site, const char *typed,
                                   const struct resolved_path *file)
{
    enum { ENOUGH = 400 };
    struct text lists = {.arena = arena};
    FOR_EACH (program, site->policy->programs) {
        if (!lists_file(site, program, typed, file))
            continue;
        const struct entry *args = program->first[KEY_ARGS];
        do {
            if (lists.length > ENOUGH)
                return arena_format(arena, "%s, and more", lists.data);
            text_add(&lists, lists.length ? ", " : "");
            text_add(&lists, args && *args->text ? arena_format(arena, "[%s]", args->text) : "no arguments");
        } while (args && (args = args->next));
    }
    return lists.data;
}

bool match_command(struct arena *arena, const struct resolved_policy *site, char *const *words,
                   const struct resolved_path *file, const struct section **program, struct error *err)
{
    const struct section *first = match_file(site, words[0], file);
    const struct entry *unlisted = site->policy->top.first[KEY_UNLISTED];
    *program = first;
    if (!first)
        return !unlisted || unlisted->number != UNLISTED_REFUSE
               || REFUSE_AT(
                   err, unlisted, "%s is not listed, and 'unlisted = refuse'; %s", words[0],
                   script_is_interpreter(path_name(words[0]))
                       ? "it could run anything, so list the program that you mean, and give that alone, in plain words"
                       : arena_format(arena, "add a [program] with 'path = %s'", file->path));
    FOR_EACH (candidate, first) {
        if (lists_file(site, candidate, words[0], file) && permits_arguments(candidate, words + 1)) {
            *program = candidate;
            return site_check_links(site, candidate->first[KEY_PATH], STATUS_REFUSED, err);
        }
    }
    return REFUSE_AT(err, first, "program %s is refused with %s%.2000s%s: its 'args' lines permit %s", first->name,
                     words[1] ? "the arguments [" : "no arguments", text_shell_words(arena, words + 1),
                     words[1] ? "]" : "", permitted_lists(arena, site, words[0], file));
}

const struct section *match_mention(const struct resolved_policy *site, const char *string)
{
    static const char separators[] = " \t\n;&|()<>`'\"";
    FOR_EACH (program, site->policy->programs) {
        const char *name = path_name(program->first[KEY_PATH]->place->written);
        for (const char *at = string; *name && program_is_high(program) && (at = strstr(at, name)); at++)
            if ((at == string || at[-1] == '/' || strchr(separators, at[-1])) && strchr(separators, at[strlen(name)]))
                return program;
    }
    return NULL;
}
