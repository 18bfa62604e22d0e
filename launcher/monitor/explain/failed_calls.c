/* Tells from a failed system call what the fence denied. sockets.c does the same for the calls on sockets. */
#include "launcher/monitor/explain/denials.h"
#include "launcher/sandbox/seccomp/filter.h"

#include <errno.h>
#include <limits.h>
#include <sys/syscall.h>

enum { CWD = -1 };
enum effect { OPENS, OPENS_HOW, CREATES, EXECUTES, CHANGES_PARENT, CHANGES };

/* The calls that take a path: the arguments that hold its directory and the path, which the flags follow. */
static const struct path_call {
    long number;
    enum effect effect;
    signed char directory, path;
    const char *verb;
} path_calls[] = {
    {SYS_openat, OPENS, 0, 1, NULL},
    {SYS_openat2, OPENS_HOW, 0, 1, NULL},
    {SYS_execve, EXECUTES, CWD, 0, "execute"},
    {SYS_execveat, EXECUTES, 0, 1, "execute"},
    {SYS_mkdirat, CHANGES_PARENT, 0, 1, "create"},
    {SYS_mknodat, CHANGES_PARENT, 0, 1, "create"},
    {SYS_symlinkat, CHANGES_PARENT, 1, 2, "create"},
    {SYS_linkat, CHANGES_PARENT, 0, 1, "link to"},
    {SYS_linkat, CHANGES_PARENT, 2, 3, "create"},
    {SYS_unlinkat, CHANGES_PARENT, 0, 1, "remove"},
    {SYS_renameat, CHANGES_PARENT, 0, 1, "rename"},
    {SYS_renameat, CHANGES_PARENT, 2, 3, "rename to"},
    {SYS_renameat2, CHANGES_PARENT, 0, 1, "rename"},
    {SYS_renameat2, CHANGES_PARENT, 2, 3, "rename to"},
    {SYS_truncate, CREATES, CWD, 0, NULL},
    {SYS_fchmodat, CHANGES, 0, 1, "change the mode of"},
    {SYS_fchownat, CHANGES, 0, 1, "change the owner of"},
    {SYS_utimensat, CHANGES, 0, 1, "change the times of"},
    {SYS_setxattr, CHANGES, CWD, 0, "change an attribute of"},
    {SYS_lsetxattr, CHANGES, CWD, 0, "change an attribute of"},
#ifdef SYS_open
    {SYS_open, OPENS, CWD, 0, NULL},
    {SYS_creat, CREATES, CWD, 0, NULL},
    {SYS_mkdir, CHANGES_PARENT, CWD, 0, "create"},
    {SYS_mknod, CHANGES_PARENT, CWD, 0, "create"},
    {SYS_symlink, CHANGES_PARENT, CWD, 1, "create"},
    {SYS_link, CHANGES_PARENT, CWD, 0, "link to"},
    {SYS_link, CHANGES_PARENT, CWD, 1, "create"},
    {SYS_unlink, CHANGES_PARENT, CWD, 0, "remove"},
    {SYS_rmdir, CHANGES_PARENT, CWD, 0, "remove"},
    {SYS_rename, CHANGES_PARENT, CWD, 0, "rename"},
    {SYS_rename, CHANGES_PARENT, CWD, 1, "rename to"},
    {SYS_chmod, CHANGES, CWD, 0, "change the mode of"},
    {SYS_chown, CHANGES, CWD, 0, "change the owner of"},
#endif
};

static void add_open(struct denials *denials, struct arena *scratch, const struct resolved_path *file, uint64_t flags)
{
    bool creates = flags & O_CREAT && file->error == ENOENT;
    if (creates || (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC)
        denials_add_path(denials, scratch, file, ACCESS_WRITE, creates, creates ? "create" : "write");
    else
        denials_add_path(denials, scratch, file, ACCESS_READ, false, S_ISDIR(file->mode) ? "list" : "read");
}

static void add_execution(struct denials *denials, struct arena *scratch, const struct call *call,
                          const struct resolved_path *file)
{
    const struct resolved_path *opened = executable_open(scratch, "/", file->path);
    CLOSING int handle = opened->handle;
    struct executable_head head;
    struct error ignored;
    if (handle < 0)
        return;
    denials_add_path(denials, scratch, file, ACCESS_EXEC, false, "execute");
    if (!executable_read_head(scratch, opened, &head, &ignored))
        return;
    if (!head.script.interpreter && plan_judge(denials->plan, file->path, ACCESS_EXEC).allowed)
        denials_remark(
            denials, NULL,
            arena_format(scratch,
                         "execute %s, which is granted: the loader that 'file' names for it may need an 'exec' line",
                         file->path));
    if (head.script.interpreter && (file = call_resolve(scratch, call, AT_FDCWD, head.script.interpreter))
        && !file->error)
        denials_add_path(denials, scratch, file, ACCESS_EXEC, false, "execute");
}

static void add_change_of_name(struct denials *denials, struct arena *scratch, const char *path, const char *verb,
                               int error)
{
    const struct plan *plan = denials->plan;
    denials_add_path(denials, scratch, &(struct resolved_path){.path = path}, ACCESS_WRITE, true, verb);
    for (size_t i = 0; i < plan->hole_count && error == EBUSY; i++)
        if (path_covers(path, plan->holes[i].path->path))
            denials_add_path(denials, scratch, plan->holes[i].path, ACCESS_WRITE, false,
                             arena_format(scratch, "%s a directory above", verb));
}

/* A dotfile that has no grant is simply not in the private home, which the command takes for its absence. */
static void add_absence(struct denials *denials, struct arena *scratch, const char *path)
{
    const struct resolved_path *home = denials->launch->workdirs.home;
    const char *real_home = denials->plan->resolved->home;
    if (!home || !real_home || !path_covers(home->path, path))
        return;
    const struct resolved_path *real =
        resolve_path(scratch, path_normalize(scratch, real_home, path_beneath(home->path, path)));
    const char *line = suggest_line(scratch, &denials->suggester, real->written, ACCESS_READ);
    if (!real->error && line && suggest_risk(&denials->suggester, real->written, ACCESS_READ) == RISK_NONE)
        denials_remark(
            denials, NULL,
            arena_format(
                scratch,
                "%s   # if it is wanted: it was looked for in the private HOME, which holds only what is granted",
                line));
}

static void decode_path(struct denials *denials, struct arena *scratch, const struct call *call,
                        const struct path_call *row, int error)
{
    char path[PATH_MAX + 1] = "";
    uint64_t flags = row->effect == CREATES ? O_WRONLY | O_CREAT : call->arguments[row->path + 1];
    if (!call_read(call, call->arguments[row->path], path, PATH_MAX)
        || (row->effect == OPENS_HOW && !call_read(call, flags, &flags, sizeof flags)))
        return;
    if (error == ENOENT) {
        if (row->effect == OPENS)
            add_absence(denials, scratch, path);
        return;
    }
    bool truncates =
        call->number == SYS_truncate || (row->effect == OPENS && (flags & (O_ACCMODE | O_TRUNC)) == O_TRUNC);
    if (truncates && denials->plan->call_filter & CALLS_GUARD_TRUNCATION) {
        denials_remark(denials, NULL,
                       "truncate a file that is not open for writing: before Linux 6.2 no line allows that");
        return;
    }
    /* What is removed or renamed is the name itself, even if that is a link. */
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    bool by_name = row->effect == CHANGES_PARENT;
    const struct resolved_path *file =
        call_resolve(scratch, call, row->directory == CWD ? AT_FDCWD : (int)call->arguments[row->directory],
                     by_name ? path_parent(scratch, path) : path);
    if (!file)
        return;
    if (by_name)
        add_change_of_name(denials, scratch, path_normalize(scratch, file->path, path_name(path)), row->verb, error);
    else if (row->effect == EXECUTES)
        add_execution(denials, scratch, call, file);
    else if (row->effect != CHANGES)
        add_open(denials, scratch, file, flags);
    else if (error == EROFS)
        denials_add_path(denials, scratch, file, ACCESS_WRITE, false, row->verb);
}

static void decode_call(struct denials *denials, struct arena *scratch, const struct call *call, int error)
{
    long number = call->number;
    if (error == EPERM && (number == SYS_kill || number == SYS_tgkill || number == SYS_pidfd_send_signal))
        denials_remark(denials, NULL, "signal a process outside the sandbox: no line allows that");
    if (error == EPERM && (number == SYS_ptrace || number == SYS_process_vm_readv || number == SYS_process_vm_writev))
        denials_remark(denials, NULL, "trace a process: none outside can be traced, nor any under --explain");
    if (error == ENOSYS && number == SYS_openat2 && denials->plan->call_filter & CALLS_GUARD_TRUNCATION)
        denials_remark(denials, NULL, "the system call openat2: before Linux 6.2 no line allows it");
    /* The C library tries clone3 for every thread, and falls back without fuss. */
    for (const struct filter_refusal *refusal = filter_refusals; refusal->name && number != SYS_clone3; refusal++)
        if (refusal->number == number && refusal->error == error)
            denials_remark(denials, NULL,
                           arena_format(scratch, "the system call %s: no line allows it", refusal->name));
}

void denials_after(struct denials *denials, const struct call *call, int error)
{
    if (error != EACCES && error != EPERM && error != EROFS && error != EXDEV && error != EBUSY && error != ENOSYS
        && error != ENOENT)
        return;
    if (call->foreign) {
        denials_remark(denials, NULL,
                       "a system call of another architecture, as 32-bit programs make: no line allows it");
        return;
    }
    struct arena scratch = {.exhausted = denials->arena->exhausted};
    for (size_t i = 0; i < COUNT(path_calls) && error != ENOSYS; i++)
        if (path_calls[i].number == call->number)
            decode_path(denials, &scratch, call, &path_calls[i], error);
    if (error != ENOENT)
        denials_decode_socket(denials, &scratch, call, error);
    decode_call(denials, &scratch, call, error);
    arena_release(&scratch);
}
