#include "classad/syntax/registry.h"

#include <glib.h>

enum {
    LEAST_CAPACITY = 64
};

static void put(struct classad_registry *registry, uint32_t mark, void *item)
{
    uint32_t mask = registry->capacity - 1, place = mark & mask;
    while (registry->marks[place])
        place = (place + 1) & mask;
    registry->marks[place] = mark;
    registry->items[place] = item;
}

static void resize(struct classad_registry *registry, uint32_t capacity)
{
    struct classad_registry old = *registry;
    registry->marks = g_new0(uint32_t, capacity);
    registry->items = g_new(void *, capacity);
    registry->capacity = capacity;
    for (uint32_t place = 0; place < old.capacity; place++)
        if (old.marks[place])
            put(registry, old.marks[place], old.items[place]);
    classad_registry_finish(&old);
}

void classad_registry_add(struct classad_registry *registry, uint32_t hash, void *item)
{
    if (++registry->count > registry->capacity / 5 * 4)
        resize(registry, MAX(2 * registry->capacity, LEAST_CAPACITY));
    put(registry, registry_mark(hash), item);
}

/* Later items of the run move back into the gap, unless that would put them before their home. */
void classad_registry_remove(struct classad_registry *registry, uint32_t hash, const void *item)
{
    uint32_t *marks = registry->marks, mask = registry->capacity - 1, gap = hash & mask;
    while (marks[gap] != registry_mark(hash) || registry->items[gap] != item)
        gap = (gap + 1) & mask;
    for (uint32_t place = (gap + 1) & mask; marks[place]; place = (place + 1) & mask) {
        if (((place - marks[place]) & mask) < ((place - gap) & mask))
            continue;
        marks[gap] = marks[place];
        registry->items[gap] = registry->items[place];
        gap = place;
    }
    marks[gap] = 0;
    if (--registry->count < registry->capacity / 16 && registry->capacity >= 4 * LEAST_CAPACITY)
        resize(registry, registry->capacity / 4);
}

void classad_registry_finish(struct classad_registry *registry)
{
    g_free(registry->marks);
    g_free(registry->items);
    *registry = (struct classad_registry){0};
}
