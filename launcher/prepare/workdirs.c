#include "launcher/prepare/workdirs.h"

#include "launcher/store/stores.h"
#include "launcher/system/digest.h"
#include "launcher/system/file.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

/* sun_path holds 107 bytes, and programs put up to about 40 of their own after TMPDIR. */
enum { TMPDIR_LONGEST = 64, ROOT_ID_LENGTH = 16, LAUNCH_ID_LENGTH = 8, LOCK_PATIENCE = 20000 };

/* Where the command's user can be given directories. */
static struct runtime_directory *runtime_of(struct context *context)
{
    return context->user.switches ? &context->shared : &context->runtime;
}

static const struct resolved_path *name_only(struct arena *arena, const char *base, const char *path)
{
    struct resolved_path *place = NEW(arena, struct resolved_path);
    place->written = place->path = path_join(arena, base, path);
    place->handle = -1;
    place->mode = S_IFDIR;
    return place;
}

/* NULL, with errno set, where the directory cannot be had. */
static const struct resolved_path *make_private(const struct quarters *quarters, const struct directory *base,
                                                const char *path)
{
    const struct context *context = quarters->context;
    struct directory made = {.handle = -1};
    if (quarters->dry)
        return name_only(context->host.arena, base->path, path);
    bool entered = user_act(&context->user, true) && directory_enter(context->host.arena, base, path, S_IRWXU, &made);
    const struct resolved_path *place = entered ? resolve_handle(context->host.arena, made.handle, made.path) : NULL;
    if (place && !place->error && (place->mode & ALLPERMS) != S_IRWXU)
        directory_reclaim(&made);
    return user_act(&context->user, false) && place && !place->error ? place : NULL;
}

/* Removes what ended launches left. A low-tier one execs and so drops its lock; its name holds its PID instead. */
static void sweep(struct arena *arena, const struct directory *launches)
{
    char **names = NULL;
    if (!file_lock(launches->handle, LOCK_EX, 0))
        return;
    for (bool listed = directory_list(arena, launches, &names); listed && *names; names++) {
        const char *dash = strchr(*names, '-');
        pid_t pid = dash ? (pid_t)strtol(dash + 1, NULL, 10) : 0;
        CLOSING int handle = handle_open(launches->handle, *names, O_RDONLY | O_DIRECTORY, 0);
        if ((handle < 0 ? errno == EACCES : file_lock(handle, LOCK_EX, 0))
            && (pid <= 0 || pid == getpid() || (kill(pid, 0) != 0 && errno == ESRCH)))
            directory_remove_tree(arena, launches, *names);
    }
    (void)flock(launches->handle, LOCK_UN);
}

/* Opens `launches` for reading, as flock needs, and sweeps it. */
static bool open_launches(struct quarters *quarters, bool make)
{
    struct arena *arena = quarters->context->host.arena;
    const struct directory *runtime = &runtime_of(quarters->context)->directory;
    if (quarters->launches.path)
        return true;
    int handle = handle_open(runtime->handle, "launch", O_RDONLY | O_DIRECTORY, 0);
    if (handle < 0 && errno == EACCES) { /* A sandbox's chmod must not keep a secret's file from the sweep. */
        CLOSING int locked = handle_open(runtime->handle, "launch", O_PATH | O_DIRECTORY, 0);
        directory_reclaim(&(struct directory){locked, "launch"});
        handle = handle_open(runtime->handle, "launch", O_RDONLY | O_DIRECTORY, 0);
    }
    if (handle < 0 && errno == ENOENT && make && (directory_make(runtime, "launch", S_IRWXU) || errno == EEXIST))
        handle = handle_open(runtime->handle, "launch", O_RDONLY | O_DIRECTORY, 0);
    if (handle < 0)
        return false;
    quarters->launches = (struct directory){handle, path_join(arena, runtime->path, "launch")};
    sweep(arena, &quarters->launches);
    return true;
}

static bool make_own(struct quarters *quarters)
{
    struct arena *arena = quarters->context->host.arena;
    char id[LAUNCH_ID_LENGTH + 1];
    /* The shared lock keeps a sweep away between the making of the directory and its own lock. */
    if (!open_launches(quarters, true) || !host_random_name(id, LAUNCH_ID_LENGTH)
        || !file_lock(quarters->launches.handle, LOCK_SH, LOCK_PATIENCE))
        return false;
    const char *name = quarters->high ? id : arena_format(arena, "%s-%d", id, getpid());
    if (!directory_make(&quarters->launches, name, S_IRWXU))
        return false;
    quarters->own = (struct directory){handle_open(quarters->launches.handle, name, O_RDONLY | O_DIRECTORY, 0),
                                       path_join(arena, quarters->launches.path, name)};
    return quarters->own.handle >= 0 && file_lock(quarters->own.handle, LOCK_EX, 0)
           && flock(quarters->launches.handle, LOCK_UN) == 0;
}

bool quarters_make_directory(struct quarters *quarters, const char *path, const struct resolved_path **place,
                             struct error *err)
{
    struct context *context = quarters->context;
    struct runtime_directory *runtime = runtime_of(context);
    if (!quarters->own.path) {
        if (!runtime_open(&context->host, runtime, err))
            return false;
        if (quarters->dry)
            quarters->own.path = path_join(context->host.arena, runtime->directory.path, "launch/NEW");
        bool made = quarters->dry || (user_act(&context->user, true) && make_own(quarters));
        if (!user_act(&context->user, false) || !made)
            return FAIL(err, "cannot make this launch's directory in %s: %m", runtime->directory.path);
    }
    *place = make_private(quarters, &quarters->own, path);
    return *place || FAIL(err, "cannot make %s/%s: %m", quarters->own.path, path);
}

/* Makes a link to `target` and returns 0, or else a file and returns its handle, as the command's user. */
static int make_beneath(const struct quarters *quarters, const char *path, mode_t mode, const char *target)
{
    const struct context *context = quarters->context;
    struct arena *arena = context->host.arena;
    struct directory parent = {.handle = -1};
    int result = -1;
    if (user_act(&context->user, true)
        && directory_enter(arena, &quarters->own, path_parent(arena, path), S_IRWXU, &parent))
        result = target ? directory_make_link(&parent, path_name(path), target) - 1
                        : handle_open(parent.handle, path_name(path), O_WRONLY | O_CREAT | O_EXCL, mode);
    directory_close(&parent);
    return user_act(&context->user, false) ? result : -1;
}

int quarters_make_file(const struct quarters *quarters, const char *path, mode_t mode)
{
    return make_beneath(quarters, path, mode, NULL);
}

bool quarters_make_link(const struct quarters *quarters, const char *path, const char *target)
{
    return make_beneath(quarters, path, 0, target) == 0;
}

void quarters_remove(struct quarters *quarters)
{
    const char *path = quarters->own.path;
    if (!path || quarters->dry)
        return;
    struct arena *arena = quarters->context->host.arena;
    const struct directory *launches = &quarters->launches;
    if (!user_act(&quarters->context->user, true)
        || !(directory_remove_tree(arena, launches, path_name(path))
             || (directory_reclaim(launches) && directory_remove_tree(arena, launches, path_name(path)))))
        host_say(arena, arena_format(arena, "warning: cannot remove %s, which a later launch will sweep: %m", path));
}

/* A lack of room or of rights leaves the command without the directory. Anything else is tampering, and fails. */
static bool prepare_lasting(const struct quarters *quarters, const struct directory *base, const char *path,
                            const struct resolved_path **place, struct error *err)
{
    *place = base->handle < 0 ? NULL : make_private(quarters, base, path);
    return *place || base->handle < 0 || errno == ENOSPC || errno == EDQUOT || errno == EROFS
           || FAIL(err, "cannot open the private directory %s/%s: %m", base->path, path);
}

static bool prepare_low(struct quarters *quarters, struct error *err)
{
    struct context *context = quarters->context;
    struct arena *arena = context->host.arena;
    struct runtime_directory *runtime = runtime_of(context);
    struct runtime_directory shorter = {0};
    const struct directory *base = &context->state.directory;
    if (context->state.error || context->user.switches) {
        if (!runtime_try(&context->host, runtime, err))
            return false;
        base = &runtime->directory;
    }
    const char *root = context->site.root;
    const char *id = arena_copy(arena, digest_bytes(arena, (struct bytes){root, strlen(root)}), ROOT_ID_LENGTH);
    const char *temporary = path_join(arena, "tmp", id);
    if (base->handle >= 0 && strlen(base->path) + 1 + strlen(temporary) > TMPDIR_LONGEST
        && !runtime_open_shared(&context->host, context->host.uid, NULL, &shorter, err))
        return false;
    return prepare_lasting(quarters, base, path_join(arena, "home", id), &quarters->home, err)
           && prepare_lasting(quarters, shorter.place ? &shorter.directory : base, temporary, &quarters->temporary,
                              err);
}

bool quarters_prepare(struct context *context, bool high, bool dry, struct quarters *quarters, struct error *err)
{
    struct runtime_directory *runtime = runtime_of(context);
    *quarters = (struct quarters){.context = context, .high = high, .dry = dry};
    if (high)
        return !runtime->place
               || (quarters_make_directory(quarters, "home", &quarters->home, err)
                   && quarters_make_directory(quarters, "tmp", &quarters->temporary, err));
    /* A killed launch may have left a secret's file, which should not have to wait for the next deployment. */
    if (context->policy.has_high_tier && !dry) {
        if (!runtime_try(&context->host, runtime, err))
            return false;
        if (runtime->directory.handle >= 0 && user_act(&context->user, true))
            open_launches(quarters, false);
        if (!user_act(&context->user, false))
            return FAIL(err, "cannot become root again: %m");
    }
    return section_number(&context->policy.top, KEY_HOME, 0) == HOME_REAL || prepare_low(quarters, err);
}
