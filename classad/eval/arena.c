#include "classad/eval/arena.h"

#include <glib.h>

enum {
    FIRST_BLOCK_BYTES = 16 << 10,
    LARGEST_KEPT_BYTES = 4 << 20,
};

struct arena_block {
    struct arena_block *older;
    size_t capacity_bytes;
    char bytes[];
};

static void add_block(struct classad_arena *arena, size_t least_bytes)
{
    size_t doubled = arena->newest ? 2 * arena->newest->capacity_bytes : FIRST_BLOCK_BYTES;
    size_t capacity = MAX(least_bytes, MIN(doubled, LARGEST_KEPT_BYTES));
    struct arena_block *block = g_malloc(sizeof *block + capacity);
    *block = (struct arena_block){.older = arena->newest, .capacity_bytes = capacity};
    arena->newest = block;
    arena->used_bytes = 0;
}

void *classad_arena_take(struct classad_arena *arena, size_t bytes)
{
    bytes = (bytes + sizeof(double) - 1) / sizeof(double) * sizeof(double);
    if (!arena->newest || bytes > arena->newest->capacity_bytes - arena->used_bytes)
        add_block(arena, bytes);
    void *piece = arena->newest->bytes + arena->used_bytes;
    arena->used_bytes += bytes;
    arena->total_bytes += bytes;
    return piece;
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *older = block->older;
        g_free(block);
        block = older;
    }
}

void classad_arena_reset(struct classad_arena *arena)
{
    if (!arena->newest || arena->newest->capacity_bytes > LARGEST_KEPT_BYTES) {
        classad_arena_finish(arena);
        return;
    }
    free_blocks(g_steal_pointer(&arena->newest->older));
    arena->used_bytes = arena->total_bytes = 0;
}

void classad_arena_finish(struct classad_arena *arena)
{
    free_blocks(arena->newest);
    *arena = (struct classad_arena){0};
}
