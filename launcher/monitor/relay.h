/* Carries one of the command's output streams through the mask, without ever holding up the supervisor's loop. */
#pragma once

#include "policy/base/mask.h"

#include <poll.h>
#include <time.h>

struct relay {
    int from; /* -1 once the stream has ended. */
    int to;
    int command_end;
    bool terminal;
    struct mask_stream stream;
    struct bytes pending;
    long long bytes_left; /* After the command has ended: how much it can have left in the pipe. */
    int error;            /* Why output was lost, if not because the reader went away. */
};

/* Opens a pipe, or a pseudo-terminal if `to` is a terminal. Failure is in errno. */
MUST_USE bool relay_open(struct arena *arena, const struct mask *mask, int to, struct relay *relay);
void relay_copy_size(const struct relay *relay);
/* Fills two items for poll. */
void relay_watch(const struct relay *relay, struct pollfd *watched);
/* Acts on what poll found. `interrupter` is a timer whose signal cuts a blocked write short. */
void relay_step(struct arena *arena, struct relay *relay, const struct pollfd *watched, timer_t interrupter);
void relay_note_exit(struct relay *relay);
/* Ends the stream once what the command itself wrote has been read, whoever else holds it open. */
void relay_wind_up(struct relay *relay, const struct pollfd *watched);

static inline bool relay_is_done(const struct relay *relay)
{
    return relay->from < 0 && !relay->pending.length;
}
