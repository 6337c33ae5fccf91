/* victims.h: the least that must be evicted from a slot to make room. */
#pragma once

#include "negotiator/core/claim.h"

/* A claim that the policy would let go. */
struct prey {
    struct claim *claim;
    double rank; /* PREEMPTION_RANK */
    /* Unless this is NULL, it may go only while that is above zero, and takes its weight off it. */
    double *excess;
};

struct victims {
    GArray *prey; /* the caller's to free; NULL if no set is enough */
    double weight;
    double rank; /* their mean */
};

/* The set of least weight, and then of fewest claims, that frees `lacking` in every resource.
 * Among claims of one size, those of the highest rank go. Where there are too many ways to try them
 * all, the set is still one from which none can be spared. Sorts `prey`. */
struct victims victims_choose(GArray *prey, const struct resources *lacking);

bool victims_before(const struct victims *a, const struct victims *b);
