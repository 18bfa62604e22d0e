#include "launcher/monitor/explain/denials.h"

#include "launcher/sandbox/seccomp/filter.h"

#include <errno.h>
#include <limits.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { DENIALS_MAX = 200000, CWD = -1 };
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

static const char *keep(const struct denials *denials, const char *text)
{
    return text ? arena_copy(denials->launch->context->host.arena, text, strlen(text)) : NULL;
}

/* A lasting copy of `what`, the first time that it is seen; else NULL. */
static const char *first_time(struct denials *denials, const char *what)
{
    if (denials->seen.count >= DENIALS_MAX || table_get(&denials->seen, what))
        return NULL;
    what = keep(denials, what);
    table_put(denials->launch->context->host.arena, &denials->seen, what, what);
    return what;
}

void denials_remark(struct denials *denials, const char *line, const char *what)
{
    struct arena *arena = denials->launch->context->host.arena;
    if ((what = first_time(denials, what)))
        *PUSH(arena, denials->remarks, denials->remark_count) = (struct remark){keep(denials, line), what};
}

void denials_add_path(struct denials *denials, struct arena *scratch, const struct resolved_path *place,
                      enum access access, bool in_parent, const char *verb)
{
    struct arena *arena = denials->launch->context->host.arena;
    const struct plan *plan = &denials->launch->plan;
    const char *path = in_parent ? path_parent(scratch, place->path) : place->path;
    const char *what = arena_format(scratch, "%s %s", verb, place->path);
    struct verdict verdict = plan_judge_place(plan, place, access);
    if (!verdict.allowed && verdict.entry) {
        if (first_time(denials, verdict.entry->place->path)) /* Once for each hole. */
            denials_remark(denials, NULL,
                           arena_format(scratch, "%s: denied on purpose, by '%s = %s' (%s)", what,
                                        key_row(verdict.entry->key)->name, verdict.entry->text,
                                        origin_text(scratch, &verdict.entry->origin)));
    } else if (glob_list_match("/proc/[0-9]*/environ /proc/[0-9]*/mem /proc/[0-9]*/maps /proc/[0-9]*/auxv", path)) {
        denials_remark(denials, NULL, "read the memory or environment of a process outside: no line allows that");
    } else if (!plan_judge(plan, path, access).allowed && (what = first_time(denials, what))) {
        /* What the plan allows failed for some other reason, such as the file's mode. */
        *PUSH(arena, denials->paths, denials->path_count) = (struct suggestion){keep(denials, path), access, what, 1};
    }
}

size_t call_read(const struct call *call, uint64_t address, void *buffer, size_t size)
{
    /* In two parts, as the read stops at the first part that runs into an unmapped page. */
    size_t first = 4096 - address % 4096 < size ? 4096 - address % 4096 : size;
    char *start = (char *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
    struct iovec remote[] = {{start, first}, {start ? start + first : NULL, size - first}};
    ssize_t count = process_vm_readv(call->pid, &(struct iovec){buffer, size}, 1, remote, COUNT(remote), 0);
    return count < 0 ? 0 : (size_t)count;
}

const struct resolved_path *call_place(struct arena *scratch, const struct call *call, int directory, const char *path)
{
    const char *base = "/";
    if (*path != '/')
        base = path_read_link(scratch, directory == AT_FDCWD
                                           ? arena_format(scratch, "/proc/%d/cwd", call->pid)
                                           : arena_format(scratch, "/proc/%d/fd/%d", call->pid, directory));
    if (path_covers("/proc/self", path))
        path = arena_format(scratch, "/proc/%d/%s", call->pid, path_beneath("/proc/self", path));
    return base && *base == '/' ? resolve_path(scratch, path_join(scratch, base, path)) : NULL;
}

static void add_open(struct denials *denials, struct arena *scratch, const struct resolved_path *place, uint64_t flags)
{
    bool creates = flags & O_CREAT && place->error == ENOENT;
    if (creates || (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC)
        denials_add_path(denials, scratch, place, ACCESS_WRITE, creates, creates ? "create" : "write");
    else
        denials_add_path(denials, scratch, place, ACCESS_READ, false, S_ISDIR(place->mode) ? "list" : "read");
}

static void add_execution(struct denials *denials, struct arena *scratch, const struct call *call,
                          const struct resolved_path *place)
{
    const struct resolved_path *file = command_open(scratch, "/", place->path);
    CLOSING int handle = file->handle;
    struct bytes head;
    struct script script;
    struct error ignored;
    if (handle < 0)
        return;
    denials_add_path(denials, scratch, place, ACCESS_EXEC, false, "execute");
    if (!command_read_head(scratch, file, &head, &script, &ignored))
        return;
    if (!script.interpreter && plan_judge(&denials->launch->plan, place->path, ACCESS_EXEC).allowed)
        denials_remark(
            denials, NULL,
            arena_format(scratch,
                         "execute %s, which is granted: the loader that 'file' names for it may need an 'exec' line",
                         place->path));
    if (script.interpreter && (place = call_place(scratch, call, AT_FDCWD, script.interpreter)) && !place->error)
        denials_add_path(denials, scratch, place, ACCESS_EXEC, false, "execute");
}

static void add_change_of_name(struct denials *denials, struct arena *scratch, const char *path, const char *verb,
                               int error)
{
    const struct plan *plan = &denials->launch->plan;
    denials_add_path(denials, scratch, &(struct resolved_path){.path = path}, ACCESS_WRITE, true, verb);
    for (size_t i = 0; i < plan->hole_count && error == EBUSY; i++)
        if (path_covers(path, plan->holes[i]->place->path))
            denials_add_path(denials, scratch, plan->holes[i]->place, ACCESS_WRITE, false,
                             arena_format(scratch, "%s a directory above", verb));
}

/* A dotfile that has no grant is simply not in the private home, which the command takes for its absence. */
static void add_absence(struct denials *denials, struct arena *scratch, const char *path)
{
    const struct resolved_path *home = denials->launch->quarters.home;
    const struct resolved_policy *site = denials->launch->plan.site;
    if (!home || !site->home || !path_covers(home->path, path))
        return;
    const struct resolved_path *real =
        resolve_path(scratch, path_normalize(scratch, site->home, path_beneath(home->path, path)));
    const char *line = suggest_line(scratch, site, real->written, ACCESS_READ);
    if (!real->error && line && suggest_risk(site, real->written, ACCESS_READ) == RISK_NONE)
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
    if (truncates && denials->launch->plan.call_filter & CALLS_GUARD_TRUNCATION) {
        denials_remark(denials, NULL,
                       "truncate a file that is not open for writing: before Linux 6.2 no line allows that");
        return;
    }
    /* What is removed or renamed is the name itself, even if that is a link. */
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    bool by_name = row->effect == CHANGES_PARENT;
    const struct resolved_path *place =
        call_place(scratch, call, row->directory == CWD ? AT_FDCWD : (int)call->arguments[row->directory],
                   by_name ? path_parent(scratch, path) : path);
    if (!place)
        return;
    if (by_name)
        add_change_of_name(denials, scratch, path_normalize(scratch, place->path, path_name(path)), row->verb, error);
    else if (row->effect == EXECUTES)
        add_execution(denials, scratch, call, place);
    else if (row->effect != CHANGES)
        add_open(denials, scratch, place, flags);
    else if (error == EROFS)
        denials_add_path(denials, scratch, place, ACCESS_WRITE, false, row->verb);
}

static void decode_call(struct denials *denials, struct arena *scratch, const struct call *call, int error)
{
    long number = call->number;
    if (error == EPERM && (number == SYS_kill || number == SYS_tgkill || number == SYS_pidfd_send_signal))
        denials_remark(denials, NULL, "signal a process outside the sandbox: no line allows that");
    if (error == EPERM && (number == SYS_ptrace || number == SYS_process_vm_readv || number == SYS_process_vm_writev))
        denials_remark(denials, NULL, "trace a process: none outside can be traced, nor any under --explain");
    if (error == ENOSYS && number == SYS_openat2 && denials->launch->plan.call_filter & CALLS_GUARD_TRUNCATION)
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
    struct arena scratch = {.exhausted = denials->launch->context->host.arena->exhausted};
    for (size_t i = 0; i < COUNT(path_calls) && error != ENOSYS; i++)
        if (path_calls[i].number == call->number)
            decode_path(denials, &scratch, call, &path_calls[i], error);
    if (error != ENOENT)
        denials_decode_socket(denials, &scratch, call, error);
    decode_call(denials, &scratch, call, error);
    arena_release(&scratch);
}
