/* arrears.h: how many of each lane's jobs would be running if room could be poured like water.
 *
 * The pool is divided among groups as if every job that has a home could start, and a group's part
 * among its submitters by priority. A submitter's share belongs to its jobs in their order. So a
 * lane is owed what its submitter is short of, and also what jobs from further back have taken:
 *
 *     share 64, running 56: 40 older than the 8-core jobs that wait, 16 that overtook them
 *     short of 1 job, overtaken by 2 more: 3 are owed
 *
 * Rounding down must not starve anyone, so a submitter with nothing that large running is owed one
 * job, even if that is more than its share; but then only while its past use is less. */
#pragma once

#include "negotiator/core/debts.h"
#include "negotiator/core/turns.h"

struct arrear {
    struct standing standing;
    struct lane *lane;
    int64_t short_of; /* jobs that others' shares must pay for */
    int64_t owed;     /* those, and any that its submitter's own must */
};

struct arrears_sources {
    struct groups *groups;
    struct classes *classes;
    const struct waiting *waiting;
    struct debts *debts;
    const struct turns *turns;
};

/* For the first lanes of each submitter that could ever start, in the order of their turns. Sets
 * every group's allocation and every active submitter's share. Not during a pass. */
GArray *arrears_find(const struct arrears_sources *sources, int64_t now_ms);

/* For a job that has ended by itself, once it is no longer charged. Its room is then owed to its
 * submitter's next job of that size, if the share covers that: gathered once, room is not lost. */
void arrears_job_ended(struct debts *debts, const struct claim *claim);
