/* Looks up the paths that a policy names. */
#include "launcher/prepare/load.h"
#include "launcher/system/file.h"

#include <errno.h>

/* Later handles are closed, and opened again one by one, so that a large policy fits the usual 1,024. */
enum { HELD_HANDLE_MAX = 128 };

const char *survey_expand_home(const struct context *context, const char *text)
{
    if (text[0] != '~' || (text[1] && text[1] != '/'))
        return text;
    const char *home = context->site.home;
    return home ? path_join(context->host.arena, home, text + 1 + strspn(text + 1, "/")) : NULL;
}

const struct resolved_path *survey_path(struct context *context, const char *path)
{
    struct resolved_path *place = table_get(&context->places, path);
    if (!place) {
        place = resolve_open(context->host.arena, path, O_PATH);
        if (place->handle > HELD_HANDLE_MAX)
            resolved_close(place);
        table_put(context->host.arena, &context->places, path, place);
    }
    return place;
}

/* A built-in profile may end a path in a glob, as in /etc/java*. */
static void add_matches(struct context *context, struct section *section, const struct entry *entry, const char *glob)
{
    struct arena *arena = context->host.arena;
    const struct resolved_path *parent = resolve_open(arena, path_parent(arena, glob), O_PATH);
    CLOSING int handle = parent->handle;
    char **names = NULL;
    if (handle < 0 || !directory_list(arena, &(struct directory){handle, parent->path}, &names))
        return;
    for (; *names; names++)
        if (glob_match(path_name(glob), *names))
            section_add(arena, section, entry)->place = survey_path(context, path_join(arena, parent->written, *names));
}

static bool survey_entry(struct context *context, struct section *section, struct entry *entry, struct error *err)
{
    struct arena *arena = context->host.arena;
    const char *text = entry->key == KEY_COMMAND ? entry->words->items[0] : entry->text;
    text = survey_expand_home(context, text);
    if (text && entry->built_in)
        text = environment_expand(arena, text, context->host.environment);
    if (!text)
        return entry->optional || section->kind == IN_SECRET
               || FAIL_AT(err, entry, "cannot expand '~': HOME is not set, and /etc/passwd names no home");

    const char *base = entry->key == KEY_ROOT && context->source.place ? path_parent(arena, context->source.place->path)
                                                                       : context->site.root;
    if (entry->option && !host_path(&context->host, text, &text, err))
        return false;
    /* A `..` goes by the names as written: a planted link must not decide where it leads. */
    const char *path = path_normalize(arena, base, text);
    if (entry->built_in && entry->text[strlen(entry->text) - 1] == '*')
        add_matches(context, section, entry, path);
    else
        entry->place = survey_path(context, path);
    /* A variable such as GOROOT that names the home by mistake must not open it. */
    if (entry->built_in && entry->place && *entry->text == '$' && context->site.home
        && path_covers(entry->place->path, context->site.home))
        entry->place = NULL;

    /* What is merely absent is judged later. Any other failure leaves the canonical path in doubt. */
    int error = entry->place ? entry->place->error : 0;
    bool barred =
        error == EACCES
        && (entry->key != KEY_WRITE || path_is_barred_by_others(arena, entry->place->path, context->host.uid));
    errno = error;
    return !error || error == ENOENT || error == ENOTDIR || barred || error == ELOOP
           || FAIL_AT(err, entry, "cannot open %s: %m", path);
}

bool survey_section(struct context *context, struct section *section, struct error *err)
{
    struct entry *root = section->first[KEY_ROOT];
    if (root && !root->place) {
        if (!survey_entry(context, section, root, err) || !root->place)
            return false;
        context->site.root = root->place->path;
    }
    FOR_EACH_ENTRY (entry, section) {
        bool path = key_row(entry->key)->kind == VALUE_PATH ? !entry->number : entry->key == KEY_COMMAND;
        if (path && !entry->place && !survey_entry(context, section, entry, err))
            return false;
    }
    return true;
}

bool survey_env_files(const struct context *context, const struct assignment **assignments, struct error *err)
{
    struct assignment *first = NULL;
    struct assignment **end = &first;
    FOR_EACH (entry, context->policy.top.first[KEY_ENV_FILE]) {
        const struct resolved_path *place = entry->place;
        if (!place || (entry->optional && place->error == ENOENT))
            continue;
        if (!place->error && !S_ISREG(place->mode))
            return FAIL_AT(err, entry, "%s is not a regular file", place->written);
        CLOSING int handle = resolved_reopen(place, O_RDONLY);
        struct bytes bytes;
        if (handle < 0 || !file_read(context->host.arena, handle, POLICY_FILE_MAX, &bytes))
            return FAIL_AT(err, entry, "cannot read %s: %m", place->written);
        if (!dotenv_parse(context->host.arena, place->written, bytes, end, err))
            return false;
        while (*end)
            end = &(*end)->next;
    }
    *assignments = first;
    return true;
}

bool survey_carved_trees(struct arena *arena, struct plan *plan, struct error *err)
{
    for (size_t i = 0; i < plan->rule_count; i++) {
        const struct rule rule = plan->rules[i];
        if (!rule.carved)
            continue;
        CLOSING int handle = resolved_reopen(rule.place, O_PATH);
        char **names = NULL;
        if (handle < 0 || !directory_list(arena, &(struct directory){handle, rule.place->path}, &names)) {
            if (errno == EACCES || errno == ENOTDIR)
                continue;
            return FAIL_AT(err, rule.entry, "cannot list %s: %m", rule.place->path);
        }
        for (; *names; names++) {
            const char *path = path_join(arena, rule.place->path, *names);
            struct resolved_path *part = resolve_handle(arena, handle_open(handle, *names, O_PATH, 0), path);
            if (part->handle > HELD_HANDLE_MAX)
                resolved_close(part);
            if (!part->error)
                plan_grant_unwritable(arena, plan, rule.entry, part);
        }
    }
    return true;
}
