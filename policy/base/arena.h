/* One owner for memory. Allocation never returns NULL: it calls the owner's `exhausted`, which must not return. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define FOR_EACH(item, first) for (__auto_type(item) = (first); (item); (item) = (item)->next)
#define NEW(arena, type) ((type *)arena_allocate(arena, sizeof(type)))
/* Grows `array` by one zeroed item and yields its address. A zeroed item always follows the last. */
#define PUSH(arena, array, count) \
    ((array) = arena_extend(arena, array, count, sizeof(__typeof__(*(array)))), &(array)[(count)++])

struct arena {
    struct arena_block *blocks;
    void (*exhausted)(void);
};

void *arena_allocate(struct arena *arena, size_t size) __attribute__((returns_nonnull));
/* Gives back the last `size` bytes of the newest allocation. They must be unused, as they will not be wiped. */
void arena_return(struct arena *arena, size_t size);
void *arena_extend(struct arena *arena, void *items, size_t count, size_t size) __attribute__((returns_nonnull));
/* A copy of `length` bytes, followed by a NUL. */
char *arena_copy(struct arena *arena, const char *bytes, size_t length) __attribute__((returns_nonnull));
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2) __attribute__((returns_nonnull));
/* Wipes and frees everything, so an arena can hold secrets. It can be used again afterwards. */
void arena_release(struct arena *arena);
