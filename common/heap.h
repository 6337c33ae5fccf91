/* heap.h: a priority queue whose items know their place in it, so that any can be taken out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct heap_order {
    bool (*before)(const void *a, const void *b);
    size_t place_offset; /* of a uint32_t in each item, which is the heap's */
};

/* Give it an order and leave the rest zero. An empty heap holds no memory. */
struct heap {
    const struct heap_order *order;
    void **items;
    uint32_t count;
    uint32_t capacity;
};

/* NULL if the heap is empty. */
static inline void *heap_first(const struct heap *heap)
{
    return heap->count ? heap->items[0] : NULL;
}

void heap_add(struct heap *heap, void *item);
void heap_remove(struct heap *heap, void *item);

/* Call after a change to what orders `item`. */
void heap_update(struct heap *heap, void *item);

/* How many items come before `bound`, or `most` if that is less. */
size_t heap_count_before(const struct heap *heap, const void *bound, size_t most);
