/* The last steps of a launch, in the process that will be the command. */
#include "launcher/prepare/launch.h"
#include "launcher/sandbox/sandbox.h"

#include <errno.h>
#include <unistd.h>

/* In a namespace the old handle would lead back, by way of /proc/self, to the mounts that have no holes. */
static int handle_inside(const struct plan *plan, const struct resolved_path *place)
{
    return place->path && (plan->needs_namespace || place->handle < 0) ? resolved_reopen(place, O_PATH) : place->handle;
}

static bool enter_directory(const struct launch *launch, struct error *err)
{
    const struct resolved_path *directory = launch->vetted.directory;
    int handle = handle_inside(&launch->plan, directory);
    return (handle >= 0 && fchdir(handle) == 0) || FAIL(err, "cannot start in %s: %m", directory->path);
}

static bool confine(struct launch *launch, int *file, struct error *err)
{
    struct arena *arena = launch->context->host.arena;
    struct plan *plan = &launch->plan;
    /* Mounts come before the capabilities go, and before Landlock, which forbids them. */
    if (!descriptors_restrict(arena, plan, err) || !mounts_enter(arena, plan, err) || !privileges_drop(err)
        || !enter_directory(launch, err))
        return false;
    *file = handle_inside(plan, launch->vetted.file);
    if (*file < 0)
        return REFUSE(err, "%s is hidden, or was replaced after it was vetted: %m", launch->vetted.file->path);
    return landlock_enforce(plan, err) && syscall_filter_load(arena, plan, err);
}

void launch_become(struct launch *launch, struct error *err)
{
    const struct vetted_program *vetted = &launch->vetted;
    struct arena *arena = launch->secrets.count ? &launch->secrets.arena : launch->context->host.arena;
    char **environment = plan_environment(arena, &launch->plan);
    int file = -1;
    if ((launch->command.merges_streams && dup2(STDOUT_FILENO, STDERR_FILENO) < 0) || !host_restore_signals()) {
        error_set(err, STATUS_FAILED, NULL, "cannot set up the command's streams and signals: %m");
        return;
    }
    if (!confine(launch, &file, err) || !limits_apply(&launch->plan, err))
        return;
    if (vetted->path)
        execve(vetted->path, vetted->words, environment);
    else
        fexecve(file, vetted->words, environment);
    error_set(err, errno == ENOENT ? STATUS_NOT_FOUND : STATUS_REFUSED, NULL, "cannot run %s: %m%s",
              launch->command.found,
              errno == ENOENT   ? "; the loader that it names is missing"
              : errno == EACCES ? "; its loader may be outside the grants, or its filesystem mounted noexec"
                                : "");
}
