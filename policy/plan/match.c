#include "policy/plan/match.h"

#include "policy/plan/script.h"

static bool passes_through(const struct resolved_path *path, const struct link *link)
{
    FOR_EACH (other, path->links)
        if (text_equal(other->path, link->path))
            return true;
    return false;
}

static bool lists_file(const struct resolved_policy *resolved, const struct program *program, const char *typed,
                       const struct resolved_path *file)
{
    const struct resolved_path *listed = resolved_find(resolved, program->path);
    if (!text_equal(listed->path, file->path))
        return false;
    /* A sandbox could plant a link at an entry's path. That must not make the link's target a listed file. */
    const struct link *escape = resolved_escape(resolved, listed);
    if (escape)
        return passes_through(file, escape);
    /* A multi-call binary is many programs, told apart by name. */
    const char *name = path_name(listed->written);
    return text_equal(name, path_name(listed->path)) || text_equal(name, path_name(typed));
}

static bool permits_arguments(const struct program *program, char *const *arguments)
{
    if (!program->args.first)
        return !program_is_high(program) || !*arguments;
    FOR_EACH (args, program->args.first)
        if (words_match(args->words, arguments))
            return true;
    return false;
}

const struct program *match_file(const struct resolved_policy *resolved, const char *typed,
                                 const struct resolved_path *file)
{
    FOR_EACH (program, resolved->policy->programs)
        if (lists_file(resolved, program, typed, file))
            return program;
    return NULL;
}

static const char *permitted_lists(struct arena *arena, const struct resolved_policy *resolved, const char *typed,
                                   const struct resolved_path *file)
{
    enum { ENOUGH = 400 };
    struct text lists = {.arena = arena};
    FOR_EACH (program, resolved->policy->programs) {
        if (!lists_file(resolved, program, typed, file))
            continue;
        const struct entry *args = program->args.first;
        do {
            if (lists.length > ENOUGH)
                return arena_format(arena, "%s, and more", lists.data);
            text_add(&lists, lists.length ? ", " : "");
            text_add(&lists, args && *args->text ? arena_format(arena, "[%s]", args->text) : "no arguments");
        } while (args && (args = args->next));
    }
    return lists.data;
}

bool match_command(struct arena *arena, const struct resolved_policy *resolved, char *const *words,
                   const struct resolved_path *file, const struct program **program, struct error *err)
{
    const struct program *first = match_file(resolved, words[0], file);
    const struct entry *unlisted = resolved->policy->refuses_unlisted;
    *program = first;
    if (!first)
        return !unlisted
               || REFUSE_AT(
                   err, unlisted, "%s is not listed, and 'unlisted = refuse'; %s", words[0],
                   script_is_interpreter(path_name(words[0]))
                       ? "it could run anything, so list the program that you mean, and give that alone, in plain words"
                       : arena_format(arena, "add a [program] with 'path = %s'", file->path));
    FOR_EACH (candidate, first) {
        if (lists_file(resolved, candidate, words[0], file) && permits_arguments(candidate, words + 1)) {
            *program = candidate;
            return resolved_check_links(resolved, candidate->path, resolved_find(resolved, candidate->path),
                                        STATUS_REFUSED, err);
        }
    }
    return REFUSE_AT(err, first, "program %s is refused with %s%.2000s%s: its 'args' lines permit %s", first->name,
                     words[1] ? "the arguments [" : "no arguments", text_shell_words(arena, words + 1),
                     words[1] ? "]" : "", permitted_lists(arena, resolved, words[0], file));
}

const struct program *match_mention(const struct resolved_policy *resolved, const char *string)
{
    static const char separators[] = " \t\n;&|()<>`'\"";
    FOR_EACH (program, resolved->policy->programs) {
        const char *name = path_name(resolved_find(resolved, program->path)->written);
        for (const char *at = string; *name && program_is_high(program) && (at = strstr(at, name)); at++)
            if ((at == string || at[-1] == '/' || strchr(separators, at[-1])) && strchr(separators, at[strlen(name)]))
                return program;
    }
    return NULL;
}
