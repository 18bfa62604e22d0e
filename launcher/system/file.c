#include "launcher/system/file.h"

#include "launcher/system/clock.h"

#include <errno.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

bool file_read(struct arena *arena, int handle, size_t limit, struct bytes *bytes)
{
    char *data = NULL;
    size_t length = 0;
    size_t capacity = 0;
    while (length <= limit) {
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
    arena_return(arena, capacity - length);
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
    long long deadline = clock_milliseconds() + patience;
    while (flock(handle, kind | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || clock_milliseconds() >= deadline)
            return false;
        (void)poll(NULL, 0, 2);
    }
    return true;
}
