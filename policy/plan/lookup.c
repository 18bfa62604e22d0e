#include "policy/plan/lookup.h"

#include "policy/language/profile.h"
#include "policy/plan/plan.h"

#include <errno.h>

struct finder {
    struct arena *arena;
    struct resolved_policy *resolved;
    const char *directory;
    char *const *environment;
    const struct resolved_path *(*look)(struct arena *arena, const char *path);
    struct table known; /* By the path as written, so that each is looked up once. */
    struct grant *last;
    const char *listable; /* Where not NULL, wildcards are matched only beneath this directory. */
};

static unsigned access_of(const struct policy *policy, const struct entry *entry)
{
    switch (entry->key) {
    case KEY_ROOT:
        return ACCESS_READ | ACCESS_EXEC | (policy->readonly ? 0U : ACCESS_WRITE);
    case KEY_READ:
        return ACCESS_READ;
    case KEY_EXEC:
        return ACCESS_READ | ACCESS_EXEC;
    case KEY_WRITE:
        return ACCESS_READ | ACCESS_EXEC | ACCESS_WRITE;
    case KEY_SOCKET:
        return ACCESS_SOCKET;
    default:
        return 0;
    }
}

static void note_writable(struct arena *arena, struct resolved_policy *resolved, const struct grant *grant)
{
    const char *path = grant->path->path;
    if (!table_get(&resolved->writable, path))
        table_put(arena, &resolved->writable, path, grant);
    size_t length = strlen(path);
    while ((length = path_parent_length(path, length)) && !table_find(&resolved->above_writable, path, length))
        table_store(arena, &resolved->above_writable, path, length, grant);
}

static void add_grant(struct finder *finder, const struct program *program, const struct entry *entry,
                      const struct resolved_path *path)
{
    struct grant *grant = NEW(finder->arena, struct grant);
    *grant = (struct grant){
        .entry = entry, .path = path, .access = access_of(finder->resolved->policy, entry), .program = program};
    if (grant_conceals(grant))
        table_put(finder->arena, &finder->resolved->concealed, path->path, grant);
    if (finder->last)
        finder->last->next = grant;
    else
        finder->resolved->grants = grant;
    finder->last = grant;
    /* --readonly holds for one launch, and the policy's other launches may have planted links and settings. */
    bool written_by_others = entry->key == KEY_ROOT && !entry->option && !finder->resolved->policy->always_readonly;
    if (grant->access & ACCESS_WRITE || written_by_others)
        note_writable(finder->arena, finder->resolved, grant);
}

/* Makes the line's path absolute. `*path` is NULL for an optional line that needs a missing home or variable. */
static bool spell_out(const struct finder *finder, const struct entry *entry, const char **path, struct error *err)
{
    const struct resolved_policy *resolved = finder->resolved;
    const char *text = entry->key == KEY_COMMAND ? entry->words->items[0] : entry->text;
    text = resolved_expand_home(finder->arena, resolved, text);
    if (text && entry->built_in)
        text = environment_expand(finder->arena, text, finder->environment);
    *path = NULL;
    if (!text)
        return entry->optional || key_row(entry->key)->flags & IN_SECRET
               || FAIL_AT(err, entry, "cannot expand '~': HOME is not set, and /etc/passwd names no home");
    const char *base = entry->option            ? finder->directory
                       : entry->key == KEY_ROOT ? path_parent(finder->arena, resolved->file)
                                                : resolved->root->path->path;
    if (!base && *text != '/')
        return FAIL(err, "cannot find %s: the working directory no longer exists", text);
    /* A `..` removes the name before it as written, so that a planted link cannot decide where it leads. */
    *path = path_normalize(finder->arena, base, text);
    return true;
}

static bool look_up(struct finder *finder, const struct entry *entry, const char *written,
                    const struct resolved_path **found, struct error *err)
{
    const struct resolved_path *path = table_get(&finder->known, written);
    if (!path) {
        path = finder->look(finder->arena, written);
        table_put(finder->arena, &finder->known, written, path);
    }
    *found = path;
    /* A path that is absent is judged later. After any other failure the canonical path is in doubt. */
    if (!path->error || path->error == ENOENT || path->error == ENOTDIR || path->error == ELOOP)
        return true;
    if (path->error == EACCES
        && (entry->key != KEY_WRITE || finder->resolved->machine->is_barred_by_others(finder->arena, path->path)))
        return true;
    errno = path->error;
    return FAIL_AT(err, entry, "cannot open %s: %m", written);
}

/* A variable such as GOROOT that names the home must not open it. */
static bool is_home_by_mistake(const struct finder *finder, const struct entry *entry, const struct resolved_path *path)
{
    const char *home = finder->resolved->home;
    return entry->built_in && *entry->text == '$' && home && path_covers(path->path, home);
}

static bool add_path(struct finder *finder, const struct program *program, const struct entry *entry,
                     const char *written, struct error *err)
{
    const struct resolved_path *path = NULL;
    if (!look_up(finder, entry, written, &path, err))
        return false;
    if (!is_home_by_mistake(finder, entry, path))
        add_grant(finder, program, entry, path);
    return true;
}

/* A built-in profile may end a path in a wildcard, as in /etc/java*. */
static bool add_matches(struct finder *finder, const struct program *program, const struct entry *entry,
                        const char *pattern, struct error *err)
{
    const struct machine *machine = finder->resolved->machine;
    const struct resolved_path *parent = machine->describe(finder->arena, path_parent(finder->arena, pattern));
    char **names = NULL;
    if (parent->error || is_home_by_mistake(finder, entry, parent) || !machine->list(finder->arena, parent, &names))
        return true;
    for (; *names; names++)
        if (glob_match(path_name(pattern), *names)
            && !add_path(finder, program, entry, path_join(finder->arena, parent->written, *names), err))
            return false;
    return true;
}

/* In a hole only `*` and `?` are special. */
static const char *quote_brackets(struct arena *arena, const char *name, size_t length)
{
    struct text glob = {.arena = arena};
    for (size_t i = 0; i < length; i++) {
        text_add(&glob, strchr("[\\", name[i]) ? "\\" : "");
        text_add_bytes(&glob, name + i, 1);
    }
    return glob.data;
}

static bool is_absent(const struct finder *finder, const char *path, int error)
{
    return error == ENOENT || error == ENOTDIR || error == ELOOP
           || (error == EACCES && finder->resolved->machine->is_barred_by_others(finder->arena, path));
}

/* Adds a hole for each file that `rest` matches beneath `base`. A sandbox must not escape one by a chmod. */
static bool add_hole_matches(struct finder *finder, const struct entry *entry, const char *base, const char *rest,
                             struct error *err)
{
    const struct machine *machine = finder->resolved->machine;
    struct arena *arena = finder->arena;
    size_t literal = strcspn(rest, "*?");
    while (rest[literal] && literal && rest[literal - 1] != '/')
        literal--;
    const char *name = rest + literal;
    const struct resolved_path *path =
        machine->describe(arena, path_normalize(arena, base, arena_copy(arena, rest, literal)));
    char **names = NULL;
    if (*name && finder->listable && !path_covers(finder->listable, path->path)) {
        struct entry *optional = entry_copy(arena, entry);
        struct resolved_path *unmatched = path_to_be_made(arena, path->path, name);
        optional->optional = true;
        unmatched->error = ENOENT;
        add_grant(finder, NULL, optional, unmatched);
        return true;
    }
    errno = path->error;
    if (errno || (*name && !machine->list(arena, path, &names))) {
        int error = errno;
        if (is_absent(finder, path_join(arena, path->path, "."), error))
            return true;
        errno = error;
        return FAIL_AT(err, entry, "cannot look for %s in %s: %m", entry->text, path->written);
    }
    if (!*name) {
        add_grant(finder, NULL, entry, path);
        return true;
    }
    size_t length = strcspn(name, "/");
    const char *glob = quote_brackets(arena, name, length);
    for (; *names; names++)
        if (glob_match(glob, *names)
            && !add_hole_matches(finder, entry, path_join(arena, path->written, *names),
                                 name + length + strspn(name + length, "/"), err))
            return false;
    return true;
}

/* Wildcards count only in the line's own text, and not in the names of the root or the home. */
static bool add_hole_pattern(struct finder *finder, const struct entry *entry, const char *spelt, struct error *err)
{
    const struct resolved_policy *resolved = finder->resolved;
    const struct grant *before = finder->last;
    bool in_home = text_starts(entry->text, "~/");
    const char *base = in_home ? resolved->home : entry->option ? finder->directory : resolved->root->path->path;
    if (!add_hole_matches(finder, entry, base ? base : "/", entry->text + (in_home ? 2 : 0), err))
        return false;
    return finder->last != before || add_path(finder, NULL, entry, spelt, err);
}

static bool add_grants(struct finder *finder, const struct program *program, const struct entry *first,
                       struct error *err)
{
    FOR_EACH (entry, first) {
        const char *path = NULL;
        bool wildcard = entry->built_in && entry->text[strlen(entry->text) - 1] == '*';
        bool pattern = key_takes_wildcards(entry->key) && strpbrk(entry->text, "*?");
        if (!spell_out(finder, entry, &path, err))
            return false;
        if (path
            && !(pattern ? add_hole_pattern(finder, entry, path, err)
                         : (wildcard ? add_matches : add_path)(finder, program, entry, path, err)))
            return false;
    }
    return true;
}

/* Looks up lines that name a file without granting it, for resolved_find. */
static bool note_paths(struct finder *finder, const struct entry *first, struct error *err)
{
    FOR_EACH (entry, first) {
        const char *written = NULL;
        const struct resolved_path *path = NULL;
        if (entry->key == KEY_ENV || entry->number) /* A variable, or a word such as `audit = stderr`. */
            continue;
        if (!spell_out(finder, entry, &written, err) || (written && !look_up(finder, entry, written, &path, err)))
            return false;
        uintptr_t key = (uintptr_t)entry;
        if (path)
            table_store(finder->arena, &finder->resolved->paths,
                        arena_copy(finder->arena, (const char *)&key, sizeof key), sizeof key, path);
        if (path && (entry->key == KEY_FILE || entry->key == KEY_DOTENV))
            table_put(finder->arena, &finder->resolved->secret_files, path->path, entry);
    }
    return true;
}

static bool add_root(struct finder *finder, const struct resolved_path *default_root, struct error *err)
{
    const struct entry *line = finder->resolved->policy->root;
    if (line && !add_grants(finder, NULL, line, err))
        return false;
    if (!line) {
        struct entry made = {.key = KEY_ROOT, .origin.file = "the default root", .text = default_root->written};
        add_grant(finder, NULL, entry_copy(finder->arena, &made), default_root);
    }
    finder->resolved->root = finder->last;
    return true;
}

/* A launch makes an absent `chown` directory before it starts, so the root and other lines may name it. */
static bool note_volumes(struct finder *finder, bool will_be_made, struct error *err)
{
    const struct entry *first = finder->resolved->policy->volumes.first;
    FOR_EACH (entry, will_be_made ? first : NULL) {
        const char *written = NULL;
        const struct resolved_path *path = NULL;
        if (!spell_out(finder, entry, &written, err) || !look_up(finder, entry, written, &path, err))
            return false;
        if (path->error != ENOENT || path->links)
            continue;
        const struct resolved_path *made = path_to_be_made(finder->arena, path->path, "");
        table_put(finder->arena, &finder->known, written, made);
        if (finder->last->path == path) /* The root is the only grant so far. */
            finder->last->path = made;
    }
    return note_paths(finder, first, err);
}

static bool mentions_network(const struct grants *grants)
{
    return grants->ports.first || (grants->network && grants->network->number != NETWORK_OFF);
}

static bool add_baseline(struct finder *finder, bool as_root, struct error *err)
{
    const struct policy *policy = finder->resolved->policy;
    struct grants baseline = {0};
    bool network = mentions_network(&policy->grants);
    FOR_EACH (program, policy->programs)
        network |= mentions_network(&program->grants);
    return profile_add_built_in(finder->arena, &baseline, ".system", err)
           && profile_add_built_in(finder->arena, &baseline, as_root ? ".system-root" : ".system-user", err)
           && (!network || profile_add_built_in(finder->arena, &baseline, ".system-network", err))
           && add_grants(finder, NULL, baseline.paths.first, err);
}

/*
 * The asker keeps the grants that it started with, from options and from a policy that may have changed since. They
 * count as those of one more program, which gets no secret and is never launched.
 */
static void add_askers_grants(struct finder *finder, const struct plan *asker)
{
    static const struct program unlisted = {.name = "the asker"};
    FOR_EACH (grant, asker->resolved->grants) {
        if (!grant->access || grant->path->error || (grant->program && grant->program != asker->program))
            continue;
        struct grant *copy = NEW(finder->arena, struct grant);
        *copy =
            (struct grant){.entry = grant->entry, .path = grant->path, .access = grant->access, .program = &unlisted};
        finder->last = finder->last->next = copy;
        if (copy->access & ACCESS_WRITE)
            note_writable(finder->arena, finder->resolved, copy);
    }
}

bool lookup_policy(struct arena *arena, const struct policy *policy, const struct lookup *lookup,
                   struct resolved_policy *resolved, struct error *err)
{
    struct finder finder = {.arena = arena,
                            .resolved = resolved,
                            .directory = lookup->directory,
                            .environment = lookup->environment,
                            .listable = lookup->untrusted ? path_parent(arena, lookup->file) : NULL,
                            .look = lookup->machine->hold};
    *resolved = (struct resolved_policy){
        .policy = policy, .machine = lookup->machine, .name = lookup->name, .file = lookup->file};
    if (lookup->home)
        resolved->home = lookup->machine->describe(arena, lookup->home)->path;
    if (!add_root(&finder, lookup->default_root, err) || !note_volumes(&finder, lookup->switches_user, err)
        || !add_grants(&finder, NULL, policy->grants.paths.first, err)
        || !note_paths(&finder, policy->env_files.first, err) || !note_paths(&finder, policy->audit, err))
        return false;
    FOR_EACH (program, policy->programs)
        if (!add_grants(&finder, program, program->grants.paths.first, err) || !note_paths(&finder, program->path, err)
            || !note_paths(&finder, program->with.first, err) || !note_paths(&finder, program->data.first, err)
            || !note_paths(&finder, program->directory, err))
            return false;
    FOR_EACH (secret, policy->secrets)
        if (!note_paths(&finder, secret->sources.first, err))
            return false;
    if (lookup->asker)
        add_askers_grants(&finder, lookup->asker);
    return add_baseline(&finder, lookup->as_root, err);
}

void lookup_reserve(struct arena *arena, struct resolved_policy *resolved, struct reserved reserved,
                    bool holds_workdirs)
{
    if (!reserved.path)
        return;
    *PUSH(arena, resolved->reserved, resolved->reserved_count) = reserved;
    if (!holds_workdirs)
        return;
    const struct resolved_path *homes = path_to_be_made(arena, reserved.path->path, "home");
    const struct resolved_path *temporaries = path_to_be_made(arena, reserved.path->path, "tmp");
    note_writable(arena, resolved, grant_make(arena, "the private HOME", homes, ACCESS_WRITE));
    note_writable(arena, resolved, grant_make(arena, "the private TMPDIR", temporaries, ACCESS_WRITE));
}

void lookup_add(struct arena *arena, struct resolved_policy *resolved, const struct program *program,
                const struct entry *profile, enum key key, const struct resolved_path *path)
{
    struct finder finder = {.arena = arena, .resolved = resolved, .last = (struct grant *)resolved->grants};
    struct entry *entry = entry_copy(arena, profile);
    entry->key = key;
    entry->text = path->written;
    entry->optional = true;
    while (finder.last->next)
        finder.last = finder.last->next;
    add_grant(&finder, program, entry, path);
}

const struct grant *lookup_profile(struct arena *arena, const struct resolved_policy *resolved,
                                   char *const *environment, const char *name)
{
    struct resolved_policy trial = {
        .policy = resolved->policy, .machine = resolved->machine, .root = resolved->root, .home = resolved->home};
    struct finder finder = {
        .arena = arena, .resolved = &trial, .environment = environment, .look = resolved->machine->describe};
    struct grants grants = {0};
    struct error ignored;
    (void)!(profile_add_built_in(arena, &grants, name, &ignored)
            && add_grants(&finder, NULL, grants.paths.first, &ignored));
    return trial.grants;
}
