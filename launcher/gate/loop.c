#include "launcher/gate/loop.h"

#include "launcher/system/resolve.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

bool loop_add(int loop, struct watch *watch, uint32_t events)
{
    return epoll_ctl(loop, EPOLL_CTL_ADD, watch->descriptor, &(struct epoll_event){events, {.ptr = watch}}) == 0;
}

bool loop_change(int loop, struct watch *watch, uint32_t events)
{
    return epoll_ctl(loop, EPOLL_CTL_MOD, watch->descriptor, &(struct epoll_event){events, {.ptr = watch}}) == 0;
}

void loop_close(int loop, struct watch *watch)
{
    /* Closing alone would not end the watch while another process holds the same file. */
    if (watch->descriptor >= 0)
        (void)epoll_ctl(loop, EPOLL_CTL_DEL, watch->descriptor, NULL);
    handle_close(&watch->descriptor);
    watch->descriptor = -1;
}

bool loop_turn(int loop, int milliseconds)
{
    struct epoll_event event;
    int count = epoll_wait(loop, &event, 1, milliseconds);
    if (count == 1) {
        const struct watch *watch = event.data.ptr;
        watch->ready(watch->owner, event.events);
    }
    return count >= 0 || errno == EINTR;
}

bool loop_close_others(const int *kept, size_t count)
{
    int nothing = path_open("/", O_PATH);
    if (nothing < 0 || fchdir(nothing) != 0)
        return false;
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (dup2(nothing, stream) < 0)
            return false;
    for (int first = STDERR_FILENO + 1;;) {
        int next_kept = INT_MAX;
        for (size_t i = 0; i < count; i++)
            next_kept = kept[i] >= first && kept[i] < next_kept ? kept[i] : next_kept;
        if (next_kept > first && close_range((unsigned)first, (unsigned)next_kept - 1, 0) != 0)
            return false;
        if (next_kept == INT_MAX)
            return true;
        first = next_kept + 1;
    }
}
