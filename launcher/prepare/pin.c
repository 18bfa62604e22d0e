#include "launcher/prepare/pin.h"

#include "launcher/system/digest.h"
#include "launcher/system/directory.h"

#include <errno.h>

enum { PINNED_BYTES_MAX = 2000 << 20, PINNED_NAMES_MAX = 100000, PINNED_DEPTH_MAX = 64, LINKS_MAX = 40 };

struct walk {
    struct arena *arena;
    const struct resolved_policy *resolved;
    const struct entry *with;
    const struct resolved_path *tree;
    struct pin *pin;
    struct pinned_file *last;
    struct table links; /* Their targets, by their paths as written. */
    uint64_t budget;
    size_t names;
};

static bool fail_walk(const struct walk *walk, const char *inside, struct error *err)
{
    const char *path = path_join(walk->arena, walk->tree->written, inside);
    if (errno == E2BIG)
        return REFUSE_AT(err, walk->with, "%s takes the pin past its limits of 2,000 MiB, 100,000 names and 64 levels",
                         path);
    return REFUSE_AT(err, walk->with, "cannot hash %s, which the pin covers: %m", path);
}

static void add(struct walk *walk, const char *inside, char kind, const char *content, uint64_t size)
{
    struct pinned_file *file = NEW(walk->arena, struct pinned_file);
    *file = (struct pinned_file){.with = walk->with, .inside = inside, .kind = kind, .content = content, .size = size};
    if (walk->last)
        walk->last->next = file;
    else
        walk->pin->files = file;
    walk->last = file;
    const char *path = path_join(walk->arena, walk->tree->written, inside);
    if (kind == 'l')
        table_put(walk->arena, &walk->links, path, content);
    for (size_t length = strlen(path); length >= strlen(walk->tree->written); length = path_parent_length(path, length))
        table_store(walk->arena, &walk->pin->names, path, length, file);
}

static bool add_file(struct walk *walk, int handle, mode_t mode, const char *inside, struct error *err)
{
    uint64_t before = walk->budget;
    const char *digest = digest_file(walk->arena, handle, bytes_of(""), -1, &walk->budget);
    if (!digest)
        return fail_walk(walk, inside, err);
    add(walk, inside, mode & S_IXUSR ? 'x' : 'f', digest, before - walk->budget);
    return true;
}

static bool add_tree(struct walk *walk, int handle, const char *inside, int depth, struct error *err)
{
    struct stat status;
    char **names = NULL;
    if (handle < 0 || fstat(handle, &status) != 0)
        return fail_walk(walk, inside, err);
    if (S_ISREG(status.st_mode))
        return add_file(walk, handle, status.st_mode, inside, err);
    struct directory directory = {handle, inside};
    if (!directory_list(walk->arena, &directory, &names))
        return fail_walk(walk, inside, err);
    for (; *names; names++) {
        const char *child = path_join(walk->arena, inside, *names);
        /* The policy cannot hold its own digest, and Python rewrites its caches. Neither is copied, so neither runs. */
        if (text_equal(*names, "__pycache__")
            || text_equal(walk->resolved->file, path_join(walk->arena, walk->tree->path, child)))
            continue;
        errno = E2BIG;
        if (++walk->names > PINNED_NAMES_MAX || depth == PINNED_DEPTH_MAX)
            return fail_walk(walk, child, err);
        const char *target = directory_read_link(walk->arena, &directory, *names);
        CLOSING int next = target ? -1 : handle_open(handle, *names, O_RDONLY, 0);
        if (target)
            add(walk, child, 'l', target, 0);
        else if (!add_tree(walk, next, child, depth + 1, err))
            return false;
    }
    return true;
}

/* Follows a link as the kernel will in the copy, through the other pinned links. No step may leave the tree. */
static bool stays_inside(const struct walk *walk, const char *tree, const char *link)
{
    const char *at = path_parent(walk->arena, link);
    const char *rest = path_name(link);
    for (int links = 0; *rest && links <= LINKS_MAX;) { /* The kernel gives up on a longer chain too. */
        size_t length = strcspn(rest, "/");
        const char *next = path_normalize(walk->arena, at, arena_copy(walk->arena, rest, length));
        const char *target = table_get(&walk->links, next);
        rest += length + strspn(rest + length, "/");
        /* A step may pass above the tree only to come straight back, as `../lib/x` does from within `lib`. */
        if (target ? *target == '/' : !path_overlaps(tree, next) || !text_starts(next, path_parent(walk->arena, tree)))
            return false;
        links += target != NULL;
        rest = target ? path_join(walk->arena, target, rest) : rest;
        at = target ? at : next;
    }
    return path_covers(tree, at);
}

static bool check_links(const struct walk *walk, struct error *err)
{
    FOR_EACH (file, walk->pin->files) {
        const char *tree = resolved_find(walk->resolved, file->with)->written;
        const char *link = file->kind == 'l' ? path_join(walk->arena, tree, file->inside) : NULL;
        if (link && !stays_inside(walk, tree, link))
            return REFUSE_AT(err, file->with,
                             "%s is a symlink out of the pinned tree, to %s; make it relative and keep it inside, or "
                             "remove it",
                             link, file->content);
    }
    return true;
}

static const char *digest_manifest(struct arena *arena, const struct pin *pin)
{
    struct text manifest = {.arena = arena};
    text_add(&manifest, pin->program.content);
    FOR_EACH (file, pin->files) {
        const char *name = path_join(arena, file->with->text, file->inside);
        text_add_bytes(&manifest, &file->kind, 1);
        text_add_bytes(&manifest, name, strlen(name) + 1);
        text_add_bytes(&manifest, file->content, strlen(file->content) + 1);
    }
    return digest_bytes(arena, (struct bytes){manifest.data, manifest.length});
}

bool pin_compute(struct arena *arena, const struct resolved_policy *resolved, const struct program *program, int handle,
                 struct bytes head, struct pin *pin, struct error *err)
{
    struct walk walk = {.arena = arena, .resolved = resolved, .pin = pin, .budget = PINNED_BYTES_MAX};
    const char *path = resolved_find(resolved, program->path)->path;
    const char *digest = digest_file(arena, handle, head, -1, &walk.budget);
    *pin = (struct pin){.digest = digest, .program = {.content = digest, .size = PINNED_BYTES_MAX - walk.budget}};
    if (!digest && errno == E2BIG)
        return REFUSE_AT(err, program, "%s is larger than the limit of 2,000 MiB for a pin", path);
    if (!digest) /* A file that may only be executed has an O_PATH handle. */
        return FAIL_AT(err, program, "cannot hash %s: %s", path, strerror(errno == EBADF ? EACCES : errno));
    FOR_EACH (with, program->with.first) {
        walk.with = with;
        walk.tree = resolved_find(resolved, with);
        if (!resolved_check_links(resolved, with, walk.tree, STATUS_REFUSED, err))
            return false;
        CLOSING int tree = resolved_reopen(walk.tree, O_RDONLY);
        if (!add_tree(&walk, tree, "", 0, err))
            return false;
    }
    if (program->with.first)
        pin->digest = digest_manifest(arena, pin);
    return check_links(&walk, err);
}

bool pin_current(struct arena *arena, const struct resolved_policy *resolved, const struct program *program,
                 struct pin *pin, struct error *err)
{
    const struct resolved_path *file = resolved_find(resolved, program->path);
    if (!resolved_check_links(resolved, program->path, file, STATUS_FAILED, err))
        return false;
    if (!file->error && !S_ISREG(file->mode))
        return FAIL_AT(err, program->path, "%s is not a regular file", file->written);
    CLOSING int handle = resolved_reopen(file, O_RDONLY);
    if (handle < 0)
        return FAIL_AT(err, program->path, "cannot read %s: %m", file->written);
    return pin_compute(arena, resolved, program, handle, bytes_of(""), pin, err);
}

const char *pin_exposure(struct arena *arena, const struct resolved_policy *resolved, const struct program *program)
{
    const struct resolved_path *file = resolved_find(resolved, program->path);
    if (program->with.first)
        return "it has 'with' lines";
    if (resolved_writer(resolved, file))
        return "a sandbox can write it";
    const char *foreign = resolved_foreign_part(arena, file, 0);
    return foreign ? arena_format(arena, "others than root can change %s", foreign) : NULL;
}

const char *pin_needed(struct arena *arena, const struct resolved_policy *resolved, const struct program *program)
{
    return program->high || program->confirm || program->with.first ? pin_exposure(arena, resolved, program) : NULL;
}
