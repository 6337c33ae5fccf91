/* roll.h: a machine's claims in the order of their ids. They are few enough for one array. */
#pragma once

#include "startd/core/claim.h"

struct roll_entry {
    struct claim_id id; /* again, so that a search touches no claim but the one that it finds */
    struct claim *claim;
};

/* All zero is empty. It owns the claims. */
struct roll {
    struct roll_entry *entries;
    size_t count, capacity;
};

void roll_finish(struct roll *roll);

/* NULL if there is none. */
struct claim *roll_find(const struct roll *roll, struct claim_id id);

/* The id must be new; and must be there. */
struct claim *roll_add(struct roll *roll, struct claim_id id);
void roll_remove(struct roll *roll, struct claim_id id);

/* None may be added or removed meanwhile. */
#define ROLL_EACH(entry, roll)                                                                     \
    for (const struct roll_entry *(entry) = (roll)->entries;                                       \
         (entry) && (entry) < (roll)->entries + (roll)->count; (entry)++)
