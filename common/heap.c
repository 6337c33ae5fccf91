#include "common/heap.h"

#include <glib.h>

static uint32_t *place_of(const struct heap *heap, void *item)
{
    return G_STRUCT_MEMBER_P(item, heap->order->place_offset);
}

static void put(struct heap *heap, uint32_t place, void *item)
{
    heap->items[place] = item;
    *place_of(heap, item) = place;
}

static uint32_t rise(struct heap *heap, uint32_t place, const void *item)
{
    for (; place > 0 && heap->order->before(item, heap->items[(place - 1) / 2]);
         place = (place - 1) / 2)
        put(heap, place, heap->items[(place - 1) / 2]);
    return place;
}

static uint32_t sink(struct heap *heap, uint32_t place, const void *item)
{
    for (uint32_t child = 2 * place + 1; child < heap->count; child = 2 * place + 1) {
        /* A large heap's items are in no cache, and one of these pairs is compared next. */
        for (uint64_t next = 2 * (uint64_t)child + 1; next < MIN(2 * child + 5, heap->count);
             next++)
            __builtin_prefetch(heap->items[next]);
        if (child + 1 < heap->count &&
            heap->order->before(heap->items[child + 1], heap->items[child]))
            child++;
        if (!heap->order->before(heap->items[child], item))
            break;
        put(heap, place, heap->items[child]);
        place = child;
    }
    return place;
}

static void settle(struct heap *heap, uint32_t place, void *item)
{
    put(heap, sink(heap, rise(heap, place, item), item), item);
}

static void resize(struct heap *heap, uint32_t capacity)
{
    heap->items = g_renew(void *, heap->items, capacity);
    heap->capacity = capacity;
}

void heap_add(struct heap *heap, void *item)
{
    if (heap->count == heap->capacity)
        resize(heap, MAX(2 * heap->capacity, 2));
    settle(heap, heap->count++, item);
}

void heap_remove(struct heap *heap, void *item)
{
    void *last = heap->items[--heap->count];
    if (last != item)
        settle(heap, *place_of(heap, item), last);
    if (heap->count <= heap->capacity / 4)
        resize(heap, 2 * heap->count);
}

void heap_update(struct heap *heap, void *item)
{
    settle(heap, *place_of(heap, item), item);
}

static size_t count_under(const struct heap *heap, size_t place, const void *bound, size_t most)
{
    if (most == 0 || place >= heap->count || !heap->order->before(heap->items[place], bound))
        return 0;
    size_t count = 1 + count_under(heap, 2 * place + 1, bound, most - 1);
    return count + count_under(heap, 2 * place + 2, bound, most - count);
}

size_t heap_count_before(const struct heap *heap, const void *bound, size_t most)
{
    return count_under(heap, 0, bound, most);
}
