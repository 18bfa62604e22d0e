#include "launcher/store/stores.h"

#include <errno.h>

static const struct resolved_path *place_beneath(struct arena *arena, const struct resolved_path *base,
                                                 const char *name)
{
    struct resolved_path *place = NEW(arena, struct resolved_path);
    const char *path = path_join(arena, base->path, name);
    *place = (struct resolved_path){.written = path, .path = path, .links = base->links, .handle = -1};
    return place;
}

/* Whether a failure only means that this machine has no such place to offer. */
static bool is_unavailable(int error)
{
    return error == EROFS || error == EACCES || error == EPERM || error == ENOENT || error == ENOTDIR || error == ENOSPC
           || error == EDQUOT;
}

/* Leaves the handle at -1, with errno set, where the directory simply cannot be had. */
static bool open_own(struct arena *arena, const char *path, uid_t uid, struct directory *directory, struct error *err)
{
    struct stat status;
    if (!directory_open(arena, path, S_IRWXU, directory)) {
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
    if (status.st_uid != uid)
        return FAIL(err,
                    "%s belongs to uid %u, not to uid %u; remove it, or set XDG_STATE_HOME and XDG_RUNTIME_DIR to "
                    "directories of your own",
                    path, status.st_uid, uid);
    if (status.st_mode & (S_IRWXG | S_IRWXO))
        return FAIL(err, "%s has mode %04o, which lets others in; run 'chmod 700' on it", path,
                    status.st_mode & ALLPERMS);
    return true;
}

bool state_open(const struct host *host, struct state_directory *state, struct error *err)
{
    const char *base = host_base(host, "XDG_STATE_HOME", ".local/state");
    *state = (struct state_directory){.directory.handle = -1, .error = ENOENT};
    if (!base)
        return true;
    state->place = place_beneath(host->arena, resolve_path(host->arena, base), "stile");
    if (!open_own(host->arena, state->place->path, host->uid, &state->directory, err))
        return false;
    state->error = state->directory.handle >= 0 && directory_is_writable(&state->directory) ? 0 : errno;
    /* Trust records that are merely out of sight must not pass for none. */
    if (state->directory.handle < 0 && resolve_path(host->arena, state->place->path)->error == EACCES
        && !path_is_barred_by_others(host->arena, state->place->path, host->uid))
        return FAIL(err,
                    "cannot reach %s: a directory of yours on the way there cannot be searched; run 'chmod u+x' on it",
                    state->place->path);
    errno = state->error;
    return !state->error || is_unavailable(state->error) || FAIL(err, "cannot examine %s: %m", state->place->path);
}

bool runtime_choose(const struct host *host, const struct state_directory *state, struct runtime_directory *runtime)
{
    const char *variable = host_base(host, "XDG_RUNTIME_DIR", NULL);
    *runtime = (struct runtime_directory){.directory.handle = -1};
    if (variable) {
        /* After su, the variable still names the other user's directory. */
        const struct resolved_path *base = resolve_open(host->arena, variable, O_PATH);
        CLOSING int handle = base->handle;
        struct stat status;
        if (handle >= 0 && fstat(handle, &status) == 0 && status.st_uid == host->uid)
            runtime->place = place_beneath(host->arena, base, "stile");
    }
    if (!runtime->place && !state->error)
        runtime->place = place_beneath(host->arena, state->place, "run");
    return runtime->place != NULL;
}

bool runtime_try(const struct host *host, struct runtime_directory *runtime, struct error *err)
{
    return !runtime->place || runtime->directory.handle >= 0
           || open_own(host->arena, runtime->place->path, host->uid, &runtime->directory, err);
}

bool runtime_open(const struct host *host, struct runtime_directory *runtime, struct error *err)
{
    if (!runtime->place)
        return FAIL(err, "there is no writable place for stile's runtime directory; set XDG_RUNTIME_DIR, or mount a "
                         "tmpfs on /tmp or /dev/shm");
    if (!runtime_try(host, runtime, err))
        return false;
    return runtime->directory.handle >= 0
           || FAIL(err, "cannot make the runtime directory %s: %m", runtime->place->path);
}

bool runtime_open_shared(const struct host *host, uid_t uid, const struct resolved_policy *avoid,
                         struct runtime_directory *runtime, struct error *err)
{
    static const char *const bases[] = {"/tmp", "/dev/shm"};
    *runtime = (struct runtime_directory){.directory.handle = -1};
    for (size_t i = 0; i < COUNT(bases) && !runtime->place; i++) {
        const struct resolved_path *base = resolve_path(host->arena, bases[i]);
        if (base->error || (avoid && site_writer(avoid, base)))
            continue;
        const struct resolved_path *place =
            place_beneath(host->arena, base, arena_format(host->arena, "stile-%u", uid));
        if (!open_own(host->arena, place->path, uid, &runtime->directory, err))
            return false;
        runtime->place = runtime->directory.handle >= 0 ? place : NULL;
    }
    return true;
}
