#include "launcher/prepare/vet.h"

#include "launcher/prepare/suggest_grant.h"

#include <errno.h>

enum { INTERPRETERS_MAX = 5 };

static bool require_grant(struct context *context, const struct plan *plan, const struct resolved_path *file,
                          const char *role, struct error *err)
{
    struct verdict verdict = plan_judge(plan, file->path, ACCESS_EXEC);
    if (verdict.allowed)
        return true;
    if (verdict.entry)
        return REFUSE_AT(err, verdict.entry, "%s%s is hidden by this line", role, file->path);
    struct offer offer = offer_for(context, plan->program, file->path, ACCESS_EXEC);
    if (!offer.line)
        return REFUSE(err, "%s%s is outside the grants, in a place that must not be granted", role, file->path);
    return REFUSE(err, "%s%s is outside what may be executed; put '%s' %s", role, file->path,
                  offer_text(context->host.arena, offer), context_where_to_add(context, plan->program));
}

static bool require_unwritable(const struct plan *plan, const struct resolved_path *file, struct error *err)
{
    const struct entry *writer = program_is_high(plan->program) ? site_writer(plan->site, file) : NULL;
    return !writer
           || REFUSE_AT(err, plan->program,
                        "the interpreter %s of high-tier program %s could be replaced by a "
                        "sandbox, which can write %s; use one from outside the writable grants",
                        file->written, plan->program->name, writer->place->path);
}

/* env would pass over a program that it may not execute, and quietly run another version further down PATH. */
static bool check_env_command(struct context *context, const struct plan *plan, const char *directory, const char *name,
                              struct error *err)
{
    struct arena *arena = context->host.arena;
    const char *search_path = strchr(name, '/') ? "." : plan_variable(plan, "PATH");
    for (const char *item = NULL; (item = path_list_take(arena, &search_path));) {
        const char *path = path_join(arena, directory, path_join(arena, item, name));
        bool found = path_may_execute(path);
        if (!found && !program_is_high(plan->program))
            continue;
        const struct resolved_path *file = resolve_path(arena, path);
        if (!require_unwritable(plan, file, err))
            return false;
        if (found && S_ISREG(file->mode))
            return require_grant(context, plan, file, "the interpreter ", err);
    }
    return true;
}

static char **prepend(struct arena *arena, const char *word, char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    char **longer = arena_allocate(arena, (count + 2) * sizeof *longer);
    longer[0] = (char *)word;
    memcpy(longer + 1, words, count * sizeof *longer);
    return longer;
}

/* Does what the kernel does with a `#!` line, but by descriptor, so that the script keeps its path in $0. */
static bool enter_interpreter(struct context *context, const struct plan *plan, const char *directory,
                              struct script *script, struct vetted_program *vetted, struct error *err)
{
    struct arena *arena = context->host.arena;
    const char *name = script->interpreter;
    const struct resolved_path *file = command_open(arena, directory, name);
    const char *last = script->argument ? script->argument : name;
    struct bytes head;
    errno = file->error;
    if (last[strlen(last) - 1] == '\r' && (errno == ENOENT || script->command))
        return FAIL_WITH(err, STATUS_NOT_FOUND, NULL,
                         "cannot run %s: its #! line ends in a carriage return; save the "
                         "script with LF line endings",
                         vetted->words[0]);
    if (errno)
        return FAIL_WITH(err, errno == ENOENT ? STATUS_NOT_FOUND : STATUS_REFUSED, NULL,
                         "cannot run %s: its interpreter %s: %m", vetted->words[0], name);
    if (!require_unwritable(plan, file, err) || !require_grant(context, plan, file, "the interpreter ", err)
        || (script->command && !check_env_command(context, plan, directory, script->command, err)))
        return false;
    vetted->words =
        prepend(arena, name, script->argument ? prepend(arena, script->argument, vetted->words) : vetted->words);
    vetted->file = file;
    return command_read_head(arena, file, &head, script, err);
}

bool vet_command(const struct command *command, struct quarters *quarters, struct plan *plan,
                 struct vetted_program *vetted, struct error *err)
{
    struct context *context = quarters->context;
    struct arena *arena = context->host.arena;
    const struct section *program = plan->program;
    const char *directory = vetted->directory->path;
    struct bytes head;
    struct script script;
    if (!command_read_head(arena, command->file, &head, &script, err))
        return false;
    const char *name = program              ? program->first[KEY_PATH]->place->written
                       : script.interpreter ? command->found
                                            : command->words[0];
    if (script.interpreter && (*name == '-' || *name == '+'))
        name = path_join(arena, ".", name);
    vetted->file = command->file;
    vetted->words = prepend(arena, name, command->words + 1);
    if (program ? !seal_program(quarters, plan, head, &script, vetted, err)
                : !require_grant(context, plan, command->file, "", err))
        return false;

    bool listed_binary = program && !script.interpreter;
    for (int depth = 0; script.interpreter; depth++) {
        if (depth == INTERPRETERS_MAX)
            return REFUSE(err, "cannot run %s: its interpreters nest more than %d deep", command->found,
                          INTERPRETERS_MAX);
        if (!enter_interpreter(context, plan, directory, &script, vetted, err))
            return false;
    }
    /* Rust's coreutils picks its applet from AT_EXECFN, which fexecve sets to /dev/fd/N.  */
    const struct resolved_path *named = listed_binary ? program->first[KEY_PATH]->place : vetted->file;
    if (!(listed_binary && program->first[KEY_SHA256]) && strstr(path_join(arena, named->path, "."), "/coreutils/")
        && !site_writer(plan->site, named))
        vetted->path = named->written;
    return true;
}
