#include "policy/base/mask.h"

#include <stdint.h>

enum { FILTER_BITS = 14, STRIDE_MAX = 16 };

struct mask_form {
    struct bytes bytes;
    unsigned *fallback; /* Knuth-Morris-Pratt: the longest proper border of each prefix. */
};

struct mask_span {
    unsigned start, end;
};

static size_t filter_slot(const char *bytes)
{
    uint32_t run = 0;
    memcpy(&run, bytes, sizeof run);
    return (run * 0x9e3779b1U) >> (32 - FILTER_BITS);
}

static void add_form(struct arena *arena, struct mask *mask, const char *data, size_t length)
{
    struct bytes bytes = {data, length};
    if (length < MASK_SHORTEST || table_store(arena, &mask->known, data, length, data))
        return;
    unsigned *fallback = arena_allocate(arena, (length + 1) * sizeof *fallback);
    for (unsigned i = 1, border = 0; i < length; i++) {
        while (border && data[i] != data[border])
            border = fallback[border];
        fallback[i + 1] = border += data[i] == data[border];
    }
    *PUSH(arena, mask->forms, mask->count) = (struct mask_form){bytes, fallback};

    size_t runs = length - 3 < STRIDE_MAX ? length - 3 : STRIDE_MAX;
    if (!mask->sampled)
        mask->sampled = arena_allocate(arena, 1 << FILTER_BITS);
    for (size_t i = 0; i < runs; i++)
        mask->sampled[filter_slot(data + i)] = 1;
    mask->stride = mask->stride && mask->stride < runs ? mask->stride : runs;
    mask->longest = mask->longest > length ? mask->longest : length;
}

/* The characters that the secret alone decides, when `shift` bytes precede it; in lines of `width`, if not 0. */
static void add_base64(struct arena *arena, struct mask *mask, struct bytes secret, size_t shift, const char *last_two,
                       size_t width)
{
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    const unsigned char *data = (const unsigned char *)secret.data;
    char *form = arena_allocate(arena, secret.length * 3 / 2);
    size_t length = 0;
    for (size_t bit = (6 - shift * 8 % 6) % 6; bit + 6 <= secret.length * 8; bit += 6) {
        unsigned pair = (unsigned)data[bit / 8] << 8 | (bit / 8 + 1 < secret.length ? data[bit / 8 + 1] : 0U);
        unsigned value = pair >> (10 - bit % 8) & 63;
        if (width && length % (width + 1) == width)
            form[length++] = '\n';
        form[length++] = *(value < 62 ? &alphabet[value] : &last_two[value - 62]);
    }
    add_form(arena, mask, form, length);
}

static bool is_kept(unsigned char byte, const char *kept)
{
    return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z')
           || (byte && strchr(kept, byte));
}

static void add_url(struct arena *arena, struct mask *mask, struct bytes secret, const char *kept, const char *digits,
                    bool plus)
{
    struct text form = {.arena = arena};
    for (size_t i = 0; i < secret.length; i++) {
        unsigned char byte = (unsigned char)secret.data[i];
        bool plain = is_kept(byte, kept);
        char escape[] = {'%', digits[byte >> 4], digits[byte & 15]};
        if (plus && byte == ' ')
            text_add(&form, "+");
        else
            text_add_bytes(&form, plain ? &secret.data[i] : escape, plain ? 1 : 3);
    }
    add_form(arena, mask, form.data, form.length);
}

/* Whether every URL encoder leaves it as it is, as with most tokens. */
static bool is_unreserved(struct bytes secret)
{
    for (size_t i = 0; i < secret.length; i++)
        if (!is_kept((unsigned char)secret.data[i], "-_."))
            return false;
    return true;
}

void mask_add(struct arena *arena, struct mask *mask, struct bytes secret)
{
    /* What encoders leave alone: RFC 3986, Python's quote, encodeURIComponent, and HTML forms. */
    static const char *const kept[] = {"-_.~", "-_.~/", "-_.~!*'()", "-_.*"};
    if (secret.length < MASK_SHORTEST)
        return;
    add_form(arena, mask, secret.data, secret.length);
    for (size_t shift = 0; shift < 3; shift++) {
        add_base64(arena, mask, secret, shift, "+/", 0);
        add_base64(arena, mask, secret, shift, "-_", 0);
    }
    add_base64(arena, mask, secret, 0, "+/", 76); /* As base64(1) wraps it, */
    add_base64(arena, mask, secret, 0, "+/", 64); /* and openssl. */
    if (is_unreserved(secret))
        return;
    for (size_t i = 0; i < COUNT(kept); i++) {
        add_url(arena, mask, secret, kept[i], "0123456789ABCDEF", false);
        add_url(arena, mask, secret, kept[i], "0123456789ABCDEF", true);
    }
    add_url(arena, mask, secret, kept[0], "0123456789abcdef", false);
    add_url(arena, mask, secret, kept[0], "0123456789abcdef", true);
}

void mask_stream_reserve(struct arena *arena, struct mask_stream *stream, size_t piece)
{
    const struct mask_stream old = *stream;
    size_t size = old.mask->longest + piece;
    stream->piece = piece;
    stream->window = arena_allocate(arena, size);
    stream->spans = arena_allocate(arena, (size / MASK_SHORTEST + 1) * sizeof *stream->spans);
    stream->output = arena_allocate(arena, size + MASK_SHORTEST);
    if (old.window) {
        memcpy(stream->window, old.window, old.held);
        memcpy(stream->spans, old.spans, old.span_count * sizeof *old.spans);
    } else {
        stream->matched = arena_allocate(arena, old.mask->count * sizeof *stream->matched);
    }
}

char *mask_stream_room(const struct mask_stream *stream)
{
    return stream->window + stream->held;
}

static void add_span(struct mask_stream *stream, struct mask_span span)
{
    for (; stream->span_count && stream->spans[stream->span_count - 1].end > span.start; stream->span_count--)
        if (stream->spans[stream->span_count - 1].start < span.start)
            span.start = stream->spans[stream->span_count - 1].start;
    stream->spans[stream->span_count++] = span;
}

/* Steps every form over the byte at `at`, and returns the length of the longest match still under way. */
static size_t step(struct mask_stream *stream, size_t at)
{
    char byte = stream->window[at];
    size_t longest = 0;
    for (size_t i = 0; i < stream->mask->count; i++) {
        const struct mask_form *form = &stream->mask->forms[i];
        unsigned matched = stream->matched[i];
        while (matched && form->bytes.data[matched] != byte)
            matched = form->fallback[matched];
        matched += form->bytes.data[matched] == byte;
        if (matched == form->bytes.length) {
            add_span(stream, (struct mask_span){(unsigned)at + 1 - matched, (unsigned)at + 1});
            matched = form->fallback[matched];
        }
        stream->matched[i] = matched;
        longest = matched > longest ? matched : longest;
    }
    return longest;
}

/* The first place from `at` at which a match could start, judging by one sample in each stride. */
static size_t skip(const struct mask *mask, const char *window, size_t at, size_t end)
{
    size_t stride = mask->stride;
    while (at + stride + 3 <= end && !mask->sampled[filter_slot(window + at + stride - 1)])
        at += stride;
    return at;
}

/* Records the matches in the new bytes, and returns how many bytes at the end may be the start of another. */
static size_t scan(struct mask_stream *stream, size_t end)
{
    const struct mask *mask = stream->mask;
    size_t open = stream->held;
    for (size_t at = stream->held; at < end;) {
        /* Jump only past `at`, and only where the filter also rules out the matches that are under way. */
        size_t start = open <= mask->stride ? skip(mask, stream->window, at - open, end) : 0;
        if (start > at) {
            at = start;
            open = 0;
            memset(stream->matched, 0, mask->count * sizeof *stream->matched);
        }
        for (size_t stop = at + mask->stride; at < stop && at < end; at++)
            open = step(stream, at);
    }
    return open;
}

struct bytes mask_stream_feed(struct mask_stream *stream, size_t length)
{
    size_t end = stream->held + length;
    size_t safe = length ? end - scan(stream, end) : end;
    size_t done = stream->settled;
    size_t used = 0;
    size_t next = 0;
    for (; next < stream->span_count && stream->spans[next].start < safe; next++) {
        struct mask_span span = stream->spans[next];
        if (span.start >= done) {
            memcpy(stream->output + used, stream->window + done, span.start - done);
            used += span.start - done;
            memset(stream->output + used, '*', 3);
            used += 3;
        }
        done = span.end;
    }
    if (done < safe) {
        memcpy(stream->output + used, stream->window + done, safe - done);
        used += safe - done;
        done = safe;
    }
    stream->span_count -= next;
    for (size_t i = 0; i < stream->span_count; i++)
        stream->spans[i] = (struct mask_span){stream->spans[next + i].start - (unsigned)safe,
                                              stream->spans[next + i].end - (unsigned)safe};
    stream->settled = done - safe;
    stream->held = end - safe;
    memmove(stream->window, stream->window + safe, stream->held);
    return (struct bytes){stream->output, used};
}

char *mask_string(struct arena *arena, const struct mask *mask, const char *string)
{
    struct mask_stream stream = {.mask = mask};
    struct text masked = {.arena = arena};
    size_t length = strlen(string);
    if (!mask->count || !length)
        return arena_copy(arena, string, length);
    mask_stream_reserve(arena, &stream, length);
    memcpy(mask_stream_room(&stream), string, length);
    struct bytes piece = mask_stream_feed(&stream, length);
    text_add_bytes(&masked, piece.data, piece.length);
    piece = mask_stream_feed(&stream, 0);
    text_add_bytes(&masked, piece.data, piece.length);
    return masked.data;
}
