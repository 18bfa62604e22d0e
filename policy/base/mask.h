/* Replaces secrets in a stream with `***`, however the stream is cut into pieces, in bounded memory. */
#pragma once

#include "policy/base/table.h"
#include "policy/base/text.h"

enum { MASK_SHORTEST = 4 };

struct mask {
    struct mask_form *forms;
    size_t count;
    struct table known;
    size_t longest;
    size_t stride;          /* Any match holds one of a form's first `stride` runs of four bytes at a sampled place. */
    unsigned char *sampled; /* A filter over those runs. */
};

/* Start one as `{.mask = mask}`, with a mask of at least one form. */
struct mask_stream {
    const struct mask *mask;
    size_t piece;
    unsigned *matched; /* For each form, how many of its bytes the stream ends with. */
    char *window;      /* What is held back, and then the new piece. */
    size_t held;
    size_t settled; /* Bytes at the start of the window that a `***` already stands for. */
    struct mask_span *spans;
    size_t span_count;
    char *output;
};

/* Adds a secret with its base64 and URL-encoded forms. One shorter than MASK_SHORTEST is left alone. */
void mask_add(struct arena *arena, struct mask *mask, struct bytes secret);
/* Makes room for pieces of up to `piece` bytes: before the first, and whenever they are to grow. */
void mask_stream_reserve(struct arena *arena, struct mask_stream *stream, size_t piece);
/* Where to put the next piece. */
char *mask_stream_room(const struct mask_stream *stream);
/*
 * Takes `length` new bytes and returns what can be passed on: all but an ending that may yet turn out to be a secret.
 * Matches that overlap become one `***`. A length of 0 ends the stream. The result lasts until the next call.
 */
struct bytes mask_stream_feed(struct mask_stream *stream, size_t length);
/* A masked copy of one string. */
char *mask_string(struct arena *arena, const struct mask *mask, const char *string);
