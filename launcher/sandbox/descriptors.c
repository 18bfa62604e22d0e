/* Landlock does not govern what is already open, so only the descriptors that the policy names survive exec. */
#include "launcher/sandbox/sandbox.h"
#include "launcher/system/resolve.h"

#include <errno.h>
#include <unistd.h>

/* A descriptor from outside the namespace still leads to the mounts that have no holes. */
static bool check_against_holes(struct arena *arena, const struct plan *plan, const struct resolved_path *file,
                                struct error *err)
{
    if (S_ISDIR(file->mode))
        return FAIL_AT(err, plan->needs_namespace,
                       "descriptor %d is an open directory, which would lead round this "
                       "line; close it",
                       file->handle);
    const char *path = plan->hole_count ? path_read_link(arena, file->path) : NULL;
    if (plan->hole_count && !path && errno != ENOENT)
        return FAIL(err, "cannot tell what descriptor %d is: %m", file->handle);
    const struct entry *hole = path ? plan_judge(plan, path, ACCESS_WRITE).entry : NULL;
    return !hole || !entry_is_hole(hole)
           || FAIL_AT(err, hole,
                      "descriptor %d is open on %s, and would lead round this line; pass the content "
                      "through a pipe",
                      file->handle, path);
}

/* /dev/stdout and /dev/fd/N open the file anew, which needs a rule with the access that the descriptor has. */
static bool grant_file_behind(struct arena *arena, struct plan *plan, int descriptor, struct error *err)
{
    int flags = fcntl(descriptor, F_GETFL);
    const struct resolved_path *file =
        resolve_handle(arena, descriptor, arena_format(arena, "/proc/self/fd/%d", descriptor));
    errno = file->error ? file->error : errno;
    if (flags < 0 || file->error)
        return FAIL(err, "cannot examine descriptor %d: %m", descriptor);
    if (plan->needs_namespace && !check_against_holes(arena, plan, file, err))
        return false;
    if (!(flags & O_PATH) && (S_ISREG(file->mode) || S_ISCHR(file->mode) || S_ISFIFO(file->mode)))
        plan_grant(arena, plan, "a kept descriptor", file,
                   ((flags & O_ACCMODE) != O_WRONLY ? ACCESS_READ : 0U)
                       | ((flags & O_ACCMODE) != O_RDONLY ? ACCESS_WRITE : 0U));
    return true;
}

static bool keep(struct arena *arena, struct plan *plan, int descriptor, int **kept, size_t *count, struct error *err)
{
    /* Whatever was inherited came through an exec; all that stile opened itself is close-on-exec. */
    int flags = fcntl(descriptor, F_GETFD);
    if (flags < 0 ? errno == EBADF : flags & FD_CLOEXEC)
        return true;
    *PUSH(arena, *kept, *count) = descriptor;
    return flags >= 0 ? grant_file_behind(arena, plan, descriptor, err)
                      : FAIL(err, "cannot examine descriptor %d: %m", descriptor);
}

bool descriptors_restrict(struct arena *arena, struct plan *plan, struct error *err)
{
    int *kept = NULL;
    size_t count = 0;
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (!keep(arena, plan, stream, &kept, &count, err))
            return false;
    FOR_EACH (entry, plan->site->policy->top.first[KEY_FD])
        if (!keep(arena, plan, (int)entry->number, &kept, &count, err))
            return false;
    bool done = close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) == 0;
    for (size_t i = 0; i < count; i++)
        done = done && (kept[i] <= STDERR_FILENO || fcntl(kept[i], F_SETFD, 0) == 0);
    return done || FAIL(err, "cannot close the inherited descriptors: %m");
}
