#include "launcher/prepare/pin.h"

#include "launcher/system/digest.h"

#include <errno.h>

enum { PINNED_BYTES_MAX = 2000 << 20, PINNED_NAMES_MAX = 100000, PINNED_DEPTH_MAX = 64 };

struct walk {
    const struct pinning *pinning;
    struct arena *arena;
    const struct entry *with;
    struct text manifest;
    uint64_t budget;
    size_t names;
};

const char *pin_copy_path(const struct pinning *pinning, const char *path)
{
    return path_join(pinning->context->host.arena, PIN_TREE, path_beneath(pinning->base, path));
}

static bool fail_walk(const struct walk *walk, const char *inside, struct error *err)
{
    const char *path = path_join(walk->arena, walk->with->place->written, inside);
    if (errno == E2BIG)
        return REFUSE_AT(err, walk->with, "%s takes the pin past its limits of 2,000 MiB, 100,000 names and 64 levels",
                         path);
    if (errno == ENOSPC || errno == EFBIG || errno == EDQUOT)
        return FAIL_AT(err, walk->with, "cannot copy %s: %m", path);
    return REFUSE_AT(err, walk->with, "cannot hash %s, which the pin covers: %m", path);
}

static const char *copy_path(const struct walk *walk, const char *inside)
{
    return pin_copy_path(walk->pinning, path_join(walk->arena, walk->with->place->written, inside));
}

static void add_to_manifest(struct walk *walk, const char *kind, const char *inside, const char *content)
{
    const char *name = path_join(walk->arena, walk->with->text, inside);
    text_add(&walk->manifest, kind);
    text_add_bytes(&walk->manifest, name, strlen(name) + 1);
    text_add_bytes(&walk->manifest, content, strlen(content) + 1);
}

static bool add_link(struct walk *walk, const char *target, const char *inside, struct error *err)
{
    const struct quarters *quarters = walk->pinning->quarters;
    const char *tree = walk->with->place->written;
    const char *link = path_join(walk->arena, tree, inside);
    if (*target == '/' || !path_covers(tree, path_normalize(walk->arena, path_parent(walk->arena, link), target)))
        return REFUSE_AT(err, walk->with,
                         "%s is a symlink out of the pinned tree, to %s; make it relative and keep "
                         "it inside, or remove it",
                         link, target);
    add_to_manifest(walk, "l", inside, target);
    return !quarters || quarters_make_link(quarters, copy_path(walk, inside), target) || errno == EEXIST
           || fail_walk(walk, inside, err);
}

static bool add_file(struct walk *walk, int handle, mode_t mode, const char *inside, struct error *err)
{
    /* A file that two lines cover is copied once. Both of its digests enter the manifest, so the copy is covered. */
    const struct quarters *quarters = walk->pinning->quarters;
    CLOSING int copy =
        quarters ? quarters_make_file(quarters, copy_path(walk, inside), S_IRUSR | (mode & S_IXUSR)) : -1;
    const char *digest = copy >= 0 || !quarters || errno == EEXIST
                             ? digest_file(walk->arena, handle, (struct bytes){"", 0}, copy, &walk->budget)
                             : NULL;
    if (!digest)
        return fail_walk(walk, inside, err);
    add_to_manifest(walk, mode & S_IXUSR ? "x" : "f", inside, digest);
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
        const struct resolved_path *policy = walk->pinning->context->source.place;
        /* The policy cannot hold its own digest, and Python rewrites its caches. Neither is copied, so neither runs. */
        if (text_equal(*names, "__pycache__")
            || (policy && text_equal(policy->path, path_join(walk->arena, walk->with->place->path, child))))
            continue;
        errno = E2BIG;
        if (++walk->names > PINNED_NAMES_MAX || depth == PINNED_DEPTH_MAX)
            return fail_walk(walk, child, err);
        const char *target = directory_read_link(walk->arena, &directory, *names);
        CLOSING int next = target ? -1 : handle_open(handle, *names, O_RDONLY, 0);
        if (target ? !add_link(walk, target, child, err) : !add_tree(walk, next, child, depth + 1, err))
            return false;
    }
    return true;
}

bool pin_compute(const struct pinning *pinning, const struct resolved_path *file, struct bytes head, int copy,
                 const char **digest, struct error *err)
{
    struct arena *arena = pinning->context->host.arena;
    struct walk walk = {.pinning = pinning, .arena = arena, .manifest.arena = arena, .budget = PINNED_BYTES_MAX};
    *digest = digest_file(arena, file->handle, head, copy, &walk.budget);
    if (!*digest && errno == E2BIG)
        return REFUSE_AT(err, pinning->program, "%s is larger than the limit of 2,000 MiB for a pin", file->path);
    if (!*digest) {
        errno = errno == EBADF ? EACCES : errno;
        return FAIL_AT(err, pinning->program, "cannot hash%s %s: %m", copy < 0 ? "" : " and copy", file->path);
    }
    if (!pinning->program->first[KEY_WITH])
        return true;
    text_add(&walk.manifest, *digest);
    FOR_EACH (with, pinning->program->first[KEY_WITH]) {
        walk.with = with;
        if (!site_check_links(&pinning->context->site, with, STATUS_REFUSED, err))
            return false;
        CLOSING int handle = resolved_reopen(with->place, O_RDONLY);
        if (!add_tree(&walk, handle, "", 0, err))
            return false;
    }
    *digest = digest_bytes(arena, (struct bytes){walk.manifest.data, walk.manifest.length});
    return true;
}

bool pin_current(const struct context *context, const struct section *program, const char **digest, struct error *err)
{
    const struct entry *path = program->first[KEY_PATH];
    if (!site_check_links(&context->site, path, STATUS_FAILED, err))
        return false;
    if (!path->place->error && !S_ISREG(path->place->mode))
        return FAIL_AT(err, path, "%s is not a regular file", path->place->written);
    struct resolved_path file = *path->place;
    CLOSING int handle = file.handle = resolved_reopen(path->place, O_RDONLY);
    if (handle < 0)
        return FAIL_AT(err, path, "cannot read %s: %m", file.written);
    return pin_compute(&(struct pinning){.context = context, .program = program}, &file, (struct bytes){"", 0}, -1,
                       digest, err);
}

const char *pin_needed(const struct context *context, const struct section *program)
{
    struct arena *arena = context->host.arena;
    const struct resolved_path *place = program->first[KEY_PATH]->place;
    if (program->first[KEY_WITH])
        return "it has 'with' lines";
    if (site_writer(&context->site, place))
        return "a sandbox can write it";
    const char *foreign = resolved_foreign_part(arena, place, 0);
    return foreign ? arena_format(arena, "others than root can change %s", foreign) : NULL;
}
