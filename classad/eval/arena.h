/* arena.h: memory that is taken piece by piece and given back all at once. */
#pragma once

#include <stddef.h>

/* All zero is an empty arena. */
struct classad_arena {
    struct arena_block *newest;
    size_t used_bytes; /* of the newest block */
    size_t total_bytes;
};

/* Uninitialised, and aligned for pointers and doubles. */
void *classad_arena_take(struct classad_arena *arena, size_t bytes);

/* Ends every piece, keeping some memory for the next ones. */
void classad_arena_reset(struct classad_arena *arena);
void classad_arena_finish(struct classad_arena *arena);
