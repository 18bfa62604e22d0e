#include "launcher/prepare/command.h"

#include "policy/plan/match.h"
#include "policy/plan/plan.h"

#include <errno.h>
#include <unistd.h>

const struct resolved_path *command_open(struct arena *arena, const char *directory, const char *path)
{
    const char *absolute = path_join(arena, directory, path);
    struct resolved_path *file = NULL;
    if (!path_may_execute(absolute)) {
        file = NEW(arena, struct resolved_path);
        *file = (struct resolved_path){.written = absolute, .path = absolute, .handle = -1, .error = errno};
        return file;
    }
    file = resolve_open(arena, absolute, O_RDONLY);
    if (file->error == EACCES)
        file = resolve_open(arena, absolute, O_PATH);
    if (!file->error && !S_ISREG(file->mode)) {
        resolved_close(file);
        file->error = S_ISDIR(file->mode) ? EISDIR : EACCES;
    }
    return file;
}

const struct resolved_path *command_search(struct arena *arena, const char *directory, const char *search_path,
                                           const char *name, const char **found)
{
    static const struct resolved_path nowhere = {.handle = -1, .error = ENOENT};
    const struct resolved_path *denied = &nowhere;
    for (const char *item = NULL; *name && (item = path_list_take(arena, &search_path));) {
        *found = path_join(arena, item, name);
        const struct resolved_path *file = command_open(arena, directory, *found);
        int error = file->error;
        if (error != ENOENT && error != ENOTDIR && error != EACCES && error != EISDIR && error != ELOOP)
            return file;
        /* A directory on PATH that cannot be searched does not make a missing command a forbidden one. */
        if (error == EACCES && !resolve_path(arena, file->written)->error)
            denied = file;
    }
    return denied;
}

static void look_up(struct context *context, const char *directory, struct command *command)
{
    struct arena *arena = context->host.arena;
    const char *name = command->found = command->words[0];
    if (strchr(name, '/')) {
        command->file = command_open(arena, directory, name);
        return;
    }
    const char *search_path = environment_search_path(arena, &context->site, context->host.environment);
    command->file = command_search(arena, directory, search_path, name, &command->found);
    if (command->file->error == ENOENT && *name) {
        const struct resolved_path *here = command_open(arena, directory, name);
        if (!here->error && match_file(&context->site, name, here))
            *command = (struct command){command->words, here->written, here, command->merges_streams};
    }
}

/* Whether the string is a listed program and its arguments, which can then run with no shell between. */
static bool take_as_words(struct context *context, const char *directory, const char *string, struct command *command)
{
    struct arena *arena = context->host.arena;
    struct words words;
    size_t length = strlen(string += strspn(string, " \t\n"));
    while (length && strchr(" \t\n", string[length - 1]))
        length--;
    bool merges = length > 5 && text_is_blank(string[length - 5]) && text_starts(string + length - 4, "2>&1");
    length -= merges ? 5 : 0;
    if (!context->policy.programs || (length && string[length - 1] == '\\')
        || !words_split(arena, arena_copy(arena, string, length), &words) || !words.plain || !words.count
        || words.items[0][text_name_length(words.items[0])] == '=')
        return false;
    *command = (struct command){.words = words.items, .merges_streams = merges};
    look_up(context, directory, command);
    return !command->file->error && match_file(&context->site, words.items[0], command->file);
}

static void take_as_script(struct context *context, const char *directory, char *string, struct command *command)
{
    struct arena *arena = context->host.arena;
    const struct section *mentioned = match_mention(&context->site, string);
    if (mentioned)
        host_say(arena, arena_format(arena,
                                     "hint: %s gets its secrets only when it is the whole command, in plain "
                                     "words; inside a shell line it runs without them",
                                     mentioned->first[KEY_PATH]->text));
    static char *const shells[] = {"bash", "sh"};
    char **words = arena_allocate(arena, 5 * sizeof *words);
    words[1] = "-c";
    words[2] = *string == '-' || *string == '+' ? "--" : string;
    words[3] = words[2] == string ? NULL : string;
    for (size_t i = 0; i < COUNT(shells) && (i == 0 || command->file->error); i++) {
        words[0] = shells[i];
        *command = (struct command){.words = words};
        look_up(context, directory, command);
        if (command->file->error)
            command->file = command_search(arena, directory, SYSTEM_PATH, words[0], &command->found);
    }
}

bool command_find(struct context *context, const char *directory, struct command *command, struct error *err)
{
    char *string = context->options.given[OPTION_STRING];
    if (!string) {
        *command = (struct command){.words = context->options.command};
        look_up(context, directory, command);
    } else if (!take_as_words(context, directory, string, command)) {
        take_as_script(context, directory, string, command);
    }
    const char *name = command->words[0];
    errno = command->file->error;
    if (errno == ENOENT)
        return FAIL_WITH(err, STATUS_NOT_FOUND, NULL, "%s: command not found%s", name,
                         strpbrk(name, " |;&=") || glob_list_match("cd export source .", name)
                             ? "; for a shell line, use 'stile -c STRING'"
                             : "");
    if (errno == EACCES)
        return REFUSE(err, "%s is not executable: %m; is 'chmod +x' missing?",
                      strchr(name, '/') ? name : command->file->written);
    return !errno || REFUSE(err, "cannot run %s: %m", name);
}

bool command_read_head(struct arena *arena, const struct resolved_path *file, struct bytes *head, struct script *script,
                       struct error *err)
{
    char *data = arena_allocate(arena, SCRIPT_HEAD_SIZE);
    ssize_t length = pread(file->handle, data, SCRIPT_HEAD_SIZE, 0);
    *head = (struct bytes){data, length < 0 ? 0 : (size_t)length};
    *script = (struct script){0};
    if (length < 0)
        return errno == EBADF || FAIL(err, "cannot read %s: %m", file->path);
    return script_parse(arena, *head, script)
           || REFUSE(err, "cannot run %s: its #! line names no interpreter, or is longer than %d bytes", file->path,
                     SCRIPT_HEAD_SIZE - 1);
}
