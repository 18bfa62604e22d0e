/* Copies what a snapshot holds. Each file is hashed again as it is copied, so the copy is what the pin covers. */
#include "launcher/prepare/snapshot.h"
#include "launcher/system/digest.h"
#include "launcher/system/file.h"

#include <errno.h>

/* Goes before a shell script's first line, which keeps the line numbers and leaves the `#!` a comment. */
static const char return_to_start[] = "cd -P -- \"$" START_VARIABLE "\" || exit 125; unset " START_VARIABLE " OLDPWD; ";

static bool copy_checked(struct arena *arena, const struct program *program, const struct pinned_file *file,
                         const char *path, int from, int to, struct error *err)
{
    uint64_t budget = file->size;
    const char *digest = from < 0 ? NULL : digest_file(arena, from, bytes_of(""), to, &budget);
    if (!digest && from >= 0 && errno != E2BIG && errno != EISDIR && errno != ESPIPE)
        return FAIL_AT(err, program, "cannot copy %s: %m", path);
    return (digest && text_equal(digest, file->content))
           || REFUSE_AT(err, program, "%s has changed since it was pinned, just as it was being copied", path);
}

static bool fill_memory(struct arena *arena, const struct snapshot *snapshot, const struct command *command,
                        struct error *err)
{
    const struct resolved_path *file = command->file;
    return copy_checked(arena, command->program, &snapshot->pin.program, file->path, file->handle, snapshot->memory,
                        err)
           && (fcntl(snapshot->memory, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) == 0
               || FAIL(err, "cannot seal the copy of %s: %m", file->path));
}

static bool copy_program(struct arena *arena, const struct snapshot *snapshot, const struct command *command,
                         const char *path, const struct launch_directory *own, struct error *err)
{
    CLOSING int copy = launch_directory_add_file(arena, own, snapshot_path(arena, snapshot, path), S_IRUSR | S_IXUSR);
    if (copy < 0 || (snapshot->return_directory && !file_write(copy, bytes_of(return_to_start))))
        return FAIL(err, "cannot copy %s to %s: %m", path, snapshot->tree);
    return copy_checked(arena, command->program, &snapshot->pin.program, path, command->file->handle, copy, err);
}

static bool copy_with_file(struct arena *arena, const struct snapshot *snapshot, const struct plan *plan,
                           const struct pinned_file *file, const struct launch_directory *own, struct error *err)
{
    const struct resolved_path *tree = resolved_find(plan->resolved, file->with);
    const char *original = path_join(arena, tree->path, file->inside);
    const char *path = snapshot_path(arena, snapshot, path_join(arena, tree->written, file->inside));
    if (plan_find_hole(plan, original, ACCESS_READ, true))
        return true;
    /* A file that two lines cover is there already. Both of its digests are in the pin, so that copy is covered. */
    if (file->kind == 'l')
        return launch_directory_add_link(arena, own, path, file->content) || errno == EEXIST
               || FAIL_AT(err, file->with, "cannot copy %s: %m", original);
    CLOSING int copy = launch_directory_add_file(arena, own, path, S_IRUSR | (file->kind == 'x' ? S_IXUSR : 0));
    if (copy < 0)
        return errno == EEXIST || FAIL_AT(err, file->with, "cannot copy %s: %m", original);
    CLOSING int from = path_open(original, O_RDONLY);
    return copy_checked(arena, plan->program, file, original, from, copy, err);
}

bool snapshot_make(struct arena *arena, const struct snapshot *snapshot, const struct command *command,
                   const struct plan *plan, const struct launch_directory *own, struct error *err)
{
    if (!snapshot->tree)
        return snapshot->memory < 0 || fill_memory(arena, snapshot, command, err);
    const char *first = snapshot->return_directory ? snapshot->return_directory : snapshot->base;
    if (!launch_directory_add_directory(arena, own, snapshot_path(arena, snapshot, first)))
        return FAIL(err, "cannot make %s: %m", snapshot->tree);
    if (snapshot->copies_program
        && !copy_program(arena, snapshot, command, resolved_find(plan->resolved, plan->program->path)->written, own,
                         err))
        return false;
    FOR_EACH (file, snapshot->pin.files)
        if (!copy_with_file(arena, snapshot, plan, file, own, err))
            return false;
    return true;
}
