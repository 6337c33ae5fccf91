/* registry.h: a hash set of interned objects, each of which knows its own hash.
 *
 * Interning is most of what reading and folding do, so the search is inline. The hashes are kept
 * too, so that no item is touched but the one that is sought. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* All zero is an empty registry. It does not own its items. */
struct classad_registry {
    uint32_t *marks; /* registry_mark() of the item in each place, or 0 */
    void **items;
    uint32_t capacity; /* 0 or a power of two */
    uint32_t count;
};

static inline uint32_t registry_mark(uint32_t hash)
{
    return hash | UINT32_C(1) << 31;
}

/* NULL if no item with that hash is the `same` as `sought`. */
static inline void *classad_registry_find(const struct classad_registry *registry, uint32_t hash,
                                          bool (*same)(const void *item, const void *sought),
                                          const void *sought)
{
    if (registry->count == 0)
        return NULL;
    uint32_t mask = registry->capacity - 1;
    __builtin_prefetch(&registry->items[hash & mask]);
    for (uint32_t place = hash & mask; registry->marks[place]; place = (place + 1) & mask)
        if (registry->marks[place] == registry_mark(hash) && same(registry->items[place], sought))
            return registry->items[place];
    return NULL;
}

/* The item must not be there yet, and must be there, respectively. */
void classad_registry_add(struct classad_registry *registry, uint32_t hash, void *item);
void classad_registry_remove(struct classad_registry *registry, uint32_t hash, const void *item);

/* Leaves it empty and without memory. */
void classad_registry_finish(struct classad_registry *registry);

static inline uint64_t registry_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

/* Adds a number or an address to `hash`. The upper half is folded in first, since whole reals
 * differ only in their top bits, which a product would not carry down to those that choose the
 * place. */
static inline uint32_t registry_hash_part(uint32_t hash, uint64_t part)
{
    uint64_t product = ((part ^ part >> 32) + hash) * UINT64_C(0x9E3779B97F4A7C15);
    return (uint32_t)(product >> 32) ^ hash * 31;
}

static inline uint32_t registry_hash_address(const void *address)
{
    return (uint32_t)registry_mix(0, (uintptr_t)address);
}

/* Eight bytes at a time. Each step can be undone, so one text never has one hash for two seeds. */
static inline uint64_t registry_hash_text(uint8_t seed, const char *text, size_t length)
{
    uint64_t hash = registry_mix(seed, length << 8);
    uint64_t word = 0;
    if (length < sizeof word) {
        for (size_t i = 0; i < length; i++)
            word = word << 8 | (unsigned char)text[i];
    } else {
        const char *last = text + length - sizeof word;
        for (; text < last; text += sizeof word) {
            memcpy(&word, text, sizeof word);
            hash = registry_mix(hash, word);
        }
        memcpy(&word, last, sizeof word);
    }
    return registry_mix(registry_mix(hash, word), 0);
}
