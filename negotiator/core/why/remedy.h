/* remedy.h: the smallest change that lets a job onto some machine.
 *
 * The machines that come nearest are each tried: their obstacles are cured one by one, on copies of
 * the two ads, until there is none. So what is proposed has been seen to work. */
#pragma once

#include "negotiator/core/why/census.h"

struct remedy {
    struct slot *slot;
    struct classad *job;     /* on the real one as its base */
    struct classad *slot_ad; /* likewise */
    struct classad *values;  /* the job's attributes that were simply set */
    GPtrArray *edits;        /* in words, what was done to clauses */
    double effort;
    bool needs_resubmission; /* and so editing the queued job would not do */
};

/* NULL if none is found within that effort. */
struct remedy *remedy_find(const struct census *census, double most_effort);
void remedy_destroy(struct remedy *remedy);
DEFINE_OWNED(remedy, remedy_destroy)

void remedy_propose(const struct remedy *remedy, const struct resource_kinds *kinds,
                    struct answer *answer);
