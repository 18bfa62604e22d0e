#include "launcher/cli/advice.h"

#include "launcher/system/file.h"
#include "launcher/system/self.h"

#include <sys/resource.h>

enum { SCRIPT_READ_MAX = 1 << 20 };

const char *const advice_run_outside[] = {".git/hooks", ".git/config", ".claude", ".mcp.json", NULL};

struct advice {
    struct arena *arena;
    char **items;
    size_t count;
};

#define ADVISE(advice, ...) \
    (*PUSH((advice)->arena, (advice)->items, (advice)->count) = arena_format((advice)->arena, __VA_ARGS__))

/* What follows `command` where a line uses it as a command; else NULL. A good guess, not a shell's parser. */
static const char *operand_of(const char *line, const char *from, const char *command)
{
    for (const char *at = from; (at = strstr(at, command)); at++) {
        const char *before = at;
        while (before > line && text_is_blank(before[-1]))
            before--;
        bool starts =
            before == line || strchr(";&|({", before[-1])
            || (before < at && before - line >= 2
                && (text_starts(before - 2, "do")
                    || (before - line >= 4 && (text_starts(before - 4, "then") || text_starts(before - 4, "else")))));
        if (starts && text_is_blank(at[strlen(command)]))
            return at + strlen(command) + strspn(at + strlen(command), " \t");
    }
    return NULL;
}

#define IMPORTS_FROM_HERE \
    "has Python import from the working directory, where a sandbox may plant a module; put -I before -c or -m"

static bool imports_from_here(const char *line)
{
    return glob_match("*python* -[cm] *", line) && !glob_match("*python* -[IP]*", line);
}

static bool names_own_directory(const char *text)
{
    return strstr(text, "$0") || strstr(text, "${0") || strstr(text, "BASH_SOURCE");
}

static bool is_covered(const struct resolved_policy *resolved, const struct program *program, const char *path)
{
    FOR_EACH (with, program->with.first)
        if (path_covers(resolved_find(resolved, with)->written, path))
            return true;
    return false;
}

/* Whether a sourced file is the system's, or is reached from the script's own directory and covered by `with`. */
static bool is_pinned(struct arena *arena, const struct resolved_policy *resolved, const struct program *program,
                      const char *operand)
{
    const char *word = operand + strspn(operand, "\"'");
    if (*word == '/')
        return !resolved_writer(resolved, resolve_path(arena, arena_copy(arena, word, strcspn(word, "\"' \t;"))));
    const char *tail = strchr(word, '/');
    while (tail && strpbrk(arena_copy(arena, tail, strcspn(tail, " \t;")), ")}"))
        tail = strchr(tail + 1, '/');
    if (*word != '$' || !tail || strstr(word, "STILE_ROOT") || strstr(word, "PWD"))
        return false;
    const char *path = path_normalize(arena, path_parent(arena, resolved_find(resolved, program->path)->written),
                                      arena_copy(arena, tail + 1, strcspn(tail + 1, "\"' \t;")));
    return is_covered(resolved, program, path);
}

static bool sources_unpinned(struct arena *arena, const struct resolved_policy *resolved, const struct program *program,
                             const char *line, const char *command)
{
    for (const char *operand = line; (operand = operand_of(line, operand, command));)
        if (!is_pinned(arena, resolved, program, operand))
            return true;
    return false;
}

static const char *advise_on_lines(struct arena *arena, const struct resolved_policy *resolved,
                                   const struct program *program, struct bytes rest)
{
    const char *name = program->path->text;
    struct text own = {.arena = arena}; /* Globs for the variables that hold the script's directory. */
    text_add(&own, "");
    for (unsigned number = 1; rest.length; number++) {
        struct bytes bytes = bytes_take_line(&rest);
        const char *line = arena_copy(arena, bytes.data, bytes.length);
        line += strspn(line, " \t");
        size_t variable = text_name_length(line);
        bool assigns = variable && line[variable] == '=';
        if (assigns && names_own_directory(line) && own.length < 1024)
            text_add(&own, arena_format(arena, "*$%.*s* *${%.*s}* ", (int)variable, line, (int)variable, line));
        const char *entered = assigns && strstr(line, "$(") ? NULL : operand_of(line, line, "cd");
        if (*line != '#'
            && (sources_unpinned(arena, resolved, program, line, "source")
                || sources_unpinned(arena, resolved, program, line, ".")))
            return arena_format(arena,
                                "%s:%u sources a file that the pin does not seal; list it in a 'with' line, and "
                                "source it as \"$(dirname \"$0\")/NAME\"",
                                name, number);
        if (*line != '#' && !program->with.first && (strstr(line, "sh \"$0\"") || strstr(line, "sh $0")))
            return arena_format(arena,
                                "%s:%u runs $0 again, which is the original that the pin does not seal; name the right "
                                "shell in the #! line",
                                name, number);
        if (*line != '#' && imports_from_here(line))
            return arena_format(arena, "%s:%u " IMPORTS_FROM_HERE, name, number);
        if (*line != '#' && entered && program->with.first
            && (names_own_directory(entered) || glob_list_match(own.data, entered)))
            return arena_format(arena,
                                "%s:%u changes to its own directory, which with 'with' is a private tree of the "
                                "pinned files alone; use cd \"$STILE_ROOT\" to reach the data",
                                name, number);
    }
    return NULL;
}

/* A binary finds its code by an argument. Only one that names a `with` file leads to a copy. */
static const char *advise_on_arguments(struct arena *arena, const struct resolved_policy *resolved,
                                       const struct program *program, const struct entry *args)
{
    const struct entry *start = program->directory;
    bool interpreter = resolved_is_interpreter(resolved, resolved_find(resolved, program->path));
    bool named = false;
    for (size_t i = 0; args && i < args->words->count; i++) {
        const char *word = args->words->items[i];
        const struct resolved_path *file = resolve_path(
            arena,
            path_normalize(arena, start ? resolved_find(resolved, start)->path : resolved->root->path->path, word));
        named |= is_covered(resolved, program, file->written);
        if (interpreter && S_ISREG(file->mode) && resolved_writer(resolved, file)
            && !is_covered(resolved, program, file->written))
            return arena_format(
                arena,
                "program %s runs %s, which a sandbox can write and the pin does not seal; list it in a 'with' line",
                program->name, word);
    }
    if (args && imports_from_here(arena_format(arena, "%s %s", program->path->text, args->text)))
        return arena_format(arena, "program %s " IMPORTS_FROM_HERE, program->name);
    if (!named && program->with.first && !resolved_writer(resolved, resolved_find(resolved, program->path)))
        return arena_format(arena,
                            "program %s can run with no argument that names a 'with' file, and then reads the writable "
                            "originals; name one as a word of its own, as in '-f Makefile'",
                            program->name);
    return NULL;
}

const char *advice_for_script(struct arena *arena, const struct resolved_policy *resolved,
                              const struct program *program)
{
    const struct resolved_path *file = resolved_find(resolved, program->path);
    struct bytes bytes = {0};
    struct script script;
    CLOSING int handle = S_ISREG(file->mode) ? resolved_reopen(file, O_RDONLY) : -1;
    if (handle < 0 || !file_read(arena, handle, SCRIPT_READ_MAX, &bytes)
        || !script_parse(arena,
                         (struct bytes){bytes.data, bytes.length < SCRIPT_HEAD_SIZE ? bytes.length : SCRIPT_HEAD_SIZE},
                         &script))
        return NULL;
    if (script.interpreter)
        return script.shell ? advise_on_lines(arena, resolved, program, bytes) : NULL;
    const struct entry *args = program->args.first;
    const char *warning = advise_on_arguments(arena, resolved, program, args);
    while (!warning && args && (args = args->next))
        warning = advise_on_arguments(arena, resolved, program, args);
    return warning;
}

static void advise_on_holes(struct advice *advice, const struct launch *launch)
{
    const struct resolved_policy *resolved = launch->plan->resolved;
    const struct plan *plan = launch->plan;
    struct text open = {.arena = advice->arena};
    for (const char *const *name = advice_run_outside; *name; name++) {
        const struct resolved_path *file =
            resolve_path(advice->arena, path_join(advice->arena, resolved->root->path->path, *name));
        if (!file->error && plan_judge(plan, file->path, ACCESS_WRITE).allowed)
            text_add(&open, arena_format(advice->arena, "%s%s", open.length ? ", " : "", *name));
    }
    if (open.length)
        ADVISE(advice, "a sandbox can write %s, which later runs outside the fence; add a 'protect' line for each",
               open.data);
    if (resolved->file && plan_judge(plan, resolved->file, ACCESS_WRITE).allowed)
        ADVISE(
            advice,
            "a sandbox can write %s; stile then refuses it, but a careless 'stile trust' would not; add 'protect = %s'",
            resolved->name,
            path_covers(resolved->root->path->path, resolved->file)
                ? path_beneath(resolved->root->path->path, resolved->file)
                : resolved->file);
    if (!resolve_path(advice->arena, path_join(advice->arena, resolved->root->path->path, ".git/commondir"))->error)
        ADVISE(advice, ".git/commondir makes git take its hooks and settings from elsewhere; unless you put it there, "
                       "remove it before you run git outside the fence");
    const struct resolved_path *dotenv =
        resolve_path(advice->arena, path_join(advice->arena, resolved->root->path->path, ".env"));
    if (S_ISREG(dotenv->mode) && plan_judge(plan, dotenv->path, ACCESS_READ).allowed)
        ADVISE(advice, "every command can read .env; add 'hide = .env', or move it out of the root");
    open.length = 0;
    for (size_t i = 0; i < plan->hole_count; i++) {
        const struct grant *hole = &plan->holes[i];
        if (hole->entry->key == KEY_PROTECT && hole->path->error
            && plan_judge(plan, hole->path->path, ACCESS_WRITE).allowed)
            text_add(&open, arena_format(advice->arena, "%s%s", open.length ? ", " : "", hole->entry->text));
    }
    if (open.length)
        ADVISE(advice, "'protect' covers only what exists, so a sandbox can create %s", open.data);
}

static void advise_on_settings(struct advice *advice, const struct launch *launch)
{
    const struct plan *plan = launch->plan;
    const struct resolved_policy *resolved = plan->resolved;
    const struct policy *policy = resolved->policy;
    const struct stores *stores = &launch->loaded->stores;
    const struct resolved_path *audit = resolved_find(resolved, policy->audit);
    if (audit && resolved_writer(resolved, audit))
        ADVISE(advice, "a sandbox can rewrite the audit log %s; keep it outside the writable grants", audit->path);
    FOR_EACH (grant, resolved->grants)
        if (program_is_high(grant->program) && grant->entry->key == KEY_EXEC && !grant->entry->use
            && resolved_writer(resolved, grant->path))
            ADVISE(advice,
                   "program %s may execute %s, which a sandbox can write, with its secrets; pin that with a 'with' "
                   "line instead",
                   grant->program->name, grant->entry->text);
    if (policy->user && !stores->user.switches)
        ADVISE(advice, "%s no effect, as stile was not started as root",
               policy->volumes.first ? "'user' and 'chown' have" : "'user' has");
    if (plan->limits[RLIMIT_NPROC] && stores->user_runtime.store.owner == 0)
        ADVISE(advice, "the kernel does not hold uid 0 to 'limit = nproc'; add a 'user' line");
    if (plan->network.mode == NETWORK_LOCAL && policy->grants.ports.first)
        ADVISE(advice, "under 'network = local' nothing outside the sandbox can reach a 'listen' port");
    if (plan->network.host_count && plan->network.opens_dns)
        ADVISE(advice,
               "a 'connect' line with a port alone opens every host and DNS, which undoes the host lines beside it");
    if (plan->abi < ABI_REFER)
        ADVISE(advice, "Landlock ABI 1 denies every rename or link from one directory to another");
    if (!launch->workdirs.home && !policy->real_home)
        ADVISE(
            advice,
            "there is no writable place for a private HOME and TMPDIR; set XDG_STATE_HOME, or mount a tmpfs on /tmp");
}

const char *advice_for_binary(struct arena *arena, const struct resolved_policy *resolved,
                              const struct request *request, char *const *arguments)
{
    const struct resolved_path *binary = self_binary(arena, request->directory, arguments);
    const struct grant *writer = binary ? resolved_writer(resolved, binary) : NULL;
    if (!writer)
        return NULL;
    bool by_link = !resolved_writer(resolved, &(struct resolved_path){.path = binary->path});
    return arena_format(arena, "%s lets a sandbox replace stile itself, %s; install it outside the writable grants",
                        origin_text(arena, &entry_source(writer->entry)->origin),
                        by_link ? binary->written : binary->path);
}

char **advice_collect(struct arena *arena, const struct launch *launch, char *const *arguments)
{
    const struct resolved_policy *resolved = launch->plan->resolved;
    struct advice advice = {.arena = arena, .items = NEW(arena, char *)};
    const char *warning = advice_for_binary(arena, resolved, launch->request, arguments);
    if (warning)
        ADVISE(&advice, "%s", warning);
    advise_on_holes(&advice, launch);
    advise_on_settings(&advice, launch);
    FOR_EACH (program, trust_holds(&launch->loaded->file.trust) ? resolved->policy->programs : NULL) {
        warning = program->high || program->pin ? advice_for_script(arena, resolved, program) : NULL;
        if (warning)
            ADVISE(&advice, "%s", warning);
    }
    return advice.items;
}
