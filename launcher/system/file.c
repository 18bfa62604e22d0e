#include "launcher/system/file.h"

#include "launcher/system/host.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

bool file_read(struct arena *arena, int handle, size_t limit, struct bytes *bytes)
{
    char *data = NULL;
    size_t length = 0;
    for (size_t capacity = 0; length <= limit;) {
        if (length == capacity) {
            capacity = capacity ? 8 * capacity : 2048;
            capacity = capacity <= limit ? capacity : limit + 1;
            char *larger = arena_allocate(arena, capacity + 1);
            data = data ? memcpy(larger, data, length) : larger;
        }
        ssize_t count = read(handle, data + length, capacity - length);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return false;
        length += count < 0 ? 0 : (size_t)count;
    }
    *bytes = (struct bytes){data, length};
    return true;
}

bool file_read_path(struct arena *arena, const char *path, size_t limit, struct bytes *bytes)
{
    const struct resolved_path *place = resolve_open(arena, path, O_RDONLY);
    CLOSING int handle = place->handle;
    errno = place->error ? place->error : S_ISDIR(place->mode) ? EISDIR : EINVAL;
    return S_ISREG(place->mode) && file_read(arena, handle, limit, bytes);
}

/* Whether to try again. The caller's streams may be non-blocking. */
static bool wait_until(int handle, short event)
{
    return errno == EINTR || (errno == EAGAIN && poll(&(struct pollfd){handle, event, 0}, 1, -1) >= 0);
}

bool file_write(int handle, struct bytes bytes)
{
    while (bytes.length) {
        ssize_t count = write(handle, bytes.data, bytes.length);
        if (count >= 0)
            bytes = (struct bytes){bytes.data + count, bytes.length - (size_t)count};
        else if (!wait_until(handle, POLLOUT))
            return false;
    }
    return true;
}

bool file_copy(int from, int to)
{
    char buffer[64 << 10];
    for (ssize_t count = 0; (count = read(from, buffer, sizeof buffer));)
        if (count < 0 ? !wait_until(from, POLLIN) : !file_write(to, (struct bytes){buffer, (size_t)count}))
            return false;
    return true;
}

bool file_lock(int handle, int kind, int patience)
{
    long long deadline = host_milliseconds() + patience;
    while (flock(handle, kind | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || host_milliseconds() >= deadline)
            return false;
        (void)poll(NULL, 0, 2);
    }
    return true;
}

static bool name_draft(struct atomic_file *draft)
{
    return host_random_name(stpcpy(draft->name, ".stile-"), 16);
}

bool atomic_file_start(const struct directory *directory, mode_t mode, struct atomic_file *draft)
{
    /* A file with no name leaves nothing behind when stile is killed. Naming it later needs /proc. */
    *draft = (struct atomic_file){.directory = directory, .handle = -1};
    if (access("/proc/self/fd", F_OK) == 0)
        draft->handle = handle_open(directory->handle, ".", O_WRONLY | O_TMPFILE, mode);
    if (draft->handle < 0 && name_draft(draft))
        draft->handle = handle_open(directory->handle, draft->name, O_WRONLY | O_CREAT | O_EXCL, mode);
    if (draft->handle < 0)
        *draft->name = '\0';
    return draft->handle >= 0;
}

bool atomic_file_publish(struct atomic_file *draft, const struct directory *directory, const char *name, bool replace)
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", draft->handle);
    if (fsync(draft->handle) != 0)
        return false;
    if (!*draft->name) {
        if (linkat(AT_FDCWD, path, directory->handle, name, AT_SYMLINK_FOLLOW) == 0)
            return true;
        if (errno != EEXIST || !replace || !name_draft(draft)
            || linkat(AT_FDCWD, path, draft->directory->handle, draft->name, AT_SYMLINK_FOLLOW) != 0)
            return false;
    }
    if (!directory_rename(draft->directory, draft->name, directory, name, replace))
        return false;
    *draft->name = '\0';
    return true;
}

void atomic_file_end(struct atomic_file *draft)
{
    int saved = errno;
    if (*draft->name)
        directory_remove(draft->directory, draft->name);
    errno = saved;
    handle_close(&draft->handle);
}

bool atomic_file_inherit(const struct atomic_file *draft, const struct stat *old)
{
    if (fchown(draft->handle, old->st_uid, old->st_gid) != 0 && errno != EPERM && errno != EINVAL)
        return false;
    return fchmod(draft->handle, old->st_mode & ACCESSPERMS) == 0;
}

bool file_publish(const struct directory *directory, const char *name, struct bytes bytes, mode_t mode, bool replace)
{
    struct atomic_file draft;
    struct stat old;
    bool done =
        atomic_file_start(directory, mode, &draft) && file_write(draft.handle, bytes)
        && (!directory_status(directory, name, &old) || !S_ISREG(old.st_mode) || atomic_file_inherit(&draft, &old))
        && atomic_file_publish(&draft, directory, name, replace);
    atomic_file_end(&draft);
    return done;
}
