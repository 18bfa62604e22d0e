#include "launcher/monitor/explain/call.h"

#include "launcher/system/resolve.h"

#include <sys/uio.h>

size_t call_read(const struct call *call, uint64_t address, void *buffer, size_t size)
{
    /* In two parts, as the read stops at the first part that runs into an unmapped page. */
    size_t first = 4096 - address % 4096 < size ? 4096 - address % 4096 : size;
    char *start = (char *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
    struct iovec remote[] = {{start, first}, {start ? start + first : NULL, size - first}};
    ssize_t count = process_vm_readv(call->pid, &(struct iovec){buffer, size}, 1, remote, COUNT(remote), 0);
    return count < 0 ? 0 : (size_t)count;
}

const struct resolved_path *call_resolve(struct arena *scratch, const struct call *call, int directory,
                                         const char *path)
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
