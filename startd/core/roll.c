#include "startd/core/roll.h"

void roll_finish(struct roll *roll)
{
    ROLL_EACH(entry, roll)
        claim_destroy(entry->claim);
    g_free(roll->entries);
}

/* Of the first entry that is not before `id`. */
static size_t place_of(const struct roll *roll, struct claim_id id)
{
    size_t low = 0, high = roll->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        struct claim_id there = roll->entries[middle].id;
        int by_job = job_id_compare(there.job, id.job);
        if (by_job < 0 || (by_job == 0 && there.attempt < id.attempt))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct claim *roll_find(const struct roll *roll, struct claim_id id)
{
    size_t place = place_of(roll, id);
    bool found = place < roll->count && claim_id_equal(roll->entries[place].id, id);
    return found ? roll->entries[place].claim : NULL;
}

struct claim *roll_add(struct roll *roll, struct claim_id id)
{
    if (roll->count == roll->capacity) {
        roll->capacity = MAX(2 * roll->capacity, 8);
        roll->entries = g_renew(struct roll_entry, roll->entries, roll->capacity);
    }
    size_t place = place_of(roll, id);
    struct roll_entry *entry = &roll->entries[place];
    memmove(entry + 1, entry, (roll->count++ - place) * sizeof *entry);
    *entry = (struct roll_entry){id, claim_create(id)};
    return entry->claim;
}

void roll_remove(struct roll *roll, struct claim_id id)
{
    size_t place = place_of(roll, id);
    struct roll_entry *entry = &roll->entries[place];
    claim_destroy(entry->claim);
    memmove(entry, entry + 1, (--roll->count - place) * sizeof *entry);
}
