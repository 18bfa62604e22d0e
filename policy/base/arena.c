#include "policy/base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef STILE_SANITIZE
enum { BLOCK_SIZE = 0, ALIGNMENT = 1 }; /* A block for each allocation, so that an overrun is seen. */
#else
enum { BLOCK_SIZE = 60 * 1024, ALIGNMENT = alignof(max_align_t) };
#endif

struct arena_block {
    struct arena_block *next;
    size_t size, used;
    alignas(max_align_t) char bytes[];
};

void *arena_allocate(struct arena *arena, size_t size)
{
    struct arena_block *block = arena->blocks;
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!block || block->size - block->used < size) {
        size_t capacity = size > BLOCK_SIZE ? size : BLOCK_SIZE;
        block = malloc(sizeof *block + capacity);
        if (!block) {
            arena->exhausted();
            __builtin_trap();
        }
        *block = (struct arena_block){.next = arena->blocks, .size = capacity};
        arena->blocks = block;
    }
    block->used += size;
    return memset(block->bytes + block->used - size, 0, size);
}

void arena_return(struct arena *arena, size_t size)
{
    if (BLOCK_SIZE > 0) /* Otherwise each allocation keeps its block to itself. */
        arena->blocks->used -= size / ALIGNMENT * ALIGNMENT;
}

void *arena_extend(struct arena *arena, void *items, size_t count, size_t size)
{
    if (count & (count - 1))
        return items; /* The room doubles when the count reaches a power of two. */
    void *larger = arena_allocate(arena, (2 * count + 2) * size);
    return count ? memcpy(larger, items, count * size) : larger;
}

char *arena_copy(struct arena *arena, const char *bytes, size_t length)
{
    char *copy = arena_allocate(arena, length + 1);
    return length ? memcpy(copy, bytes, length) : copy;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_allocate(arena, size);
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void arena_release(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        explicit_bzero(block->bytes, block->used);
        free(block);
    }
}
