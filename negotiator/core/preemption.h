/* preemption.h: evicting running jobs for waiting ones.
 *
 * A claim may go if its slot's Rank prefers the waiting job. It may also go if the Rank is equal,
 * the waiting job is short of its share, the claim's group or submitter has more than its own, and
 * PREEMPTION_REQUIREMENTS agrees. The room is held for the job while its victims leave.
 *
 * Nothing goes back and forth: preemption fills only the part of a share that will last, so the
 * evicted have no claim against it; and a job that preempted gives way only to a higher Rank. */
#pragma once

#include "negotiator/core/arrears.h"

struct preemption {
    struct debts *debts;
    struct classes *classes;
    struct groups *groups;
    const struct accounts *accounts;
    const struct notes *notes;
    size_t next_row; /* where the search takes up again */
};

bool preemption_is_possible(const struct farm *farm);

/* Serves the lanes in order, looking at a bounded number of claims. False if it made any room,
 * and so should be called again at once for more. */
bool preemption_serve(struct preemption *preemption, const GArray *arrears, int64_t now_ms);
