#include "launcher/store/stores.h"

#include <errno.h>
#include <unistd.h>

static const struct resolved_path *beneath(struct arena *arena, const struct resolved_path *base, const char *name)
{
    struct resolved_path *path = path_to_be_made(arena, base->path, name);
    path->links = base->links;
    return path;
}

const struct resolved_path *store_locate(struct arena *arena, const struct request *request, const char *variable,
                                         const char *in_home, const char *name)
{
    const char *written = request_base(arena, request, variable, in_home);
    const struct resolved_path *base = written ? resolve_path(arena, written) : NULL;
    const struct resolved_path *path = base ? beneath(arena, base, name) : NULL;
    if (!base || resolve_nearest(arena, base)->owner == 0 || geteuid() != 0)
        return path;
    const struct resolved_path *present = resolve_path(arena, path->path);
    if (!present->error && present->owner == 0)
        return path;
    const char *home = user_home(arena, 0);
    return home && *home == '/' ? beneath(arena, resolve_path(arena, path_join(arena, home, in_home)), name) : NULL;
}

/* Whether a failure only means that this machine has no such place to offer. */
static bool is_unavailable(int error)
{
    return error == EROFS || error == EACCES || error == EPERM || error == ENOENT || error == ENOTDIR || error == ENOSPC
           || error == EDQUOT;
}

/* Makes the directory unless `mode` is 0. Leaves the handle at -1, with errno set, where it simply cannot be had. */
static bool open_checked(struct arena *arena, const struct store *store, mode_t mode, struct directory *directory,
                         struct error *err)
{
    const char *path = store->path->path;
    struct stat status;
    if (!directory_open(arena, path, mode, directory)) {
        if (errno == ELOOP)
            return FAIL(err, "%s is a symlink, and stile follows none to its own directories; remove it", path);
        return is_unavailable(errno)
               || FAIL(err, "cannot open %s: %m%s", path,
                       errno == ENOSYS ? "; stile needs openat2, which an emulator, a seccomp profile or an outer "
                                         "stile before Linux 6.2 may refuse"
                                       : "");
    }
    if (fstat(directory->handle, &status) != 0)
        return FAIL(err, "cannot examine %s: %m", path);
    if (status.st_uid != store->owner)
        return FAIL(err,
                    "%s belongs to uid %u, not to uid %u; give it back with chown, or set XDG_STATE_HOME and "
                    "XDG_RUNTIME_DIR to directories of your own",
                    path, status.st_uid, store->owner);
    if (status.st_mode & (S_IRWXG | S_IRWXO))
        return FAIL(err, "%s has mode %04o, which lets others in; run 'chmod 700' on it", path,
                    status.st_mode & ALLPERMS);
    return true;
}

bool store_examine(struct arena *arena, struct store *store, struct error *err)
{
    struct directory directory;
    if (!store->path || store->handle >= 0)
        return true;
    if (!open_checked(arena, store, 0, &directory, err))
        return false;
    store->handle = directory.handle;
    if (store->handle >= 0)
        store->error = directory_is_writable(&directory) ? 0 : errno;
    else
        store->error = errno != ENOENT || !directory_can_be_made(arena, store->path->path) ? errno : 0;
    errno = store->error;
    return !errno || is_unavailable(errno) || FAIL(err, "cannot examine %s: %m", store->path->path);
}

bool store_open(struct arena *arena, const struct store *store, struct directory *directory, struct error *err)
{
    *directory = (struct directory){store->handle, store->path ? store->path->path : NULL};
    errno = store->error;
    return store->handle >= 0 || store->error || open_checked(arena, store, S_IRWXU, directory, err);
}

static struct store store_at(const struct resolved_path *path, uid_t owner)
{
    return (struct store){.path = path, .owner = owner, .handle = -1, .error = path ? 0 : ENOENT};
}

bool state_find(struct arena *arena, const struct request *request, struct state_directory *state, struct error *err)
{
    struct store *store = &state->store;
    *store = store_at(store_locate(arena, request, "XDG_STATE_HOME", ".local/state", "stile"), geteuid());
    if (!store_examine(arena, store, err))
        return false;
    /* Trust records that are merely out of sight must not be taken for none. */
    if (store->handle < 0 && store->error == EACCES && resolve_path(arena, store->path->path)->error == EACCES
        && !path_is_barred_by_others(arena, store->path->path))
        return FAIL(err,
                    "cannot reach %s: a directory of yours on the way there cannot be searched; run 'chmod u+x' on it",
                    store->path->path);
    return true;
}

bool runtime_find(struct arena *arena, const struct request *request, const struct state_directory *state,
                  const struct resolved_policy *avoid, struct runtime_directory *runtime, struct error *err)
{
    uid_t uid = state->store.owner;
    const char *variable = request_base(arena, request, "XDG_RUNTIME_DIR", NULL);
    const struct resolved_path *base = variable ? resolve_path(arena, variable) : NULL;
    if (base && !base->error && base->owner == uid) /* After su, the variable still names the other user's. */
        runtime->store = store_at(beneath(arena, base, "stile"), uid);
    else if (!state->store.error)
        runtime->store = store_at(beneath(arena, state->store.path, "run"), uid);
    else
        return runtime_find_shared(arena, uid, avoid, runtime, err);
    return true;
}

bool runtime_find_shared(struct arena *arena, uid_t uid, const struct resolved_policy *avoid,
                         struct runtime_directory *runtime, struct error *err)
{
    static const char *const bases[] = {"/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT(bases); i++) {
        const struct resolved_path *base = resolve_path(arena, bases[i]);
        if (base->error || (avoid && resolved_writer(avoid, base)))
            continue;
        runtime->store = store_at(beneath(arena, base, arena_format(arena, "stile-%u", uid)), uid);
        if (!store_examine(arena, &runtime->store, err))
            return false;
        if (!runtime->store.error)
            return true;
    }
    runtime->store = store_at(NULL, uid);
    return true;
}

static bool fail_runtime(const struct runtime_directory *runtime, struct error *err)
{
    if (runtime->store.path)
        return FAIL(err, "cannot make the runtime directory %s: %m", runtime->store.path->path);
    return FAIL(err, "there is no writable place for stile's runtime directory; set XDG_RUNTIME_DIR, or mount a "
                     "tmpfs on /tmp or /dev/shm");
}

bool runtime_require(struct arena *arena, struct runtime_directory *runtime, struct error *err)
{
    if (!store_examine(arena, &runtime->store, err))
        return false;
    errno = runtime->store.error;
    return !errno || fail_runtime(runtime, err);
}

bool runtime_open(struct arena *arena, const struct runtime_directory *runtime, struct directory *directory,
                  struct error *err)
{
    return store_open(arena, &runtime->store, directory, err) && (directory->handle >= 0 || fail_runtime(runtime, err));
}
