/* arrears.h: how many of each lane's jobs should be running, and are not.
 *
 * A submitter's share belongs to its jobs in their order. So a lane is owed what its submitter is
 * short of, and also what jobs from further back have taken:
 *
 *     share 64, running 56: 40 older than the 8-core jobs that wait, 16 that overtook them
 *     short of 1 job, overtaken by 2 more: 3 are owed
 *
 * Rounding down must not starve anyone, so a submitter with nothing that large running is owed one
 * job if that is next, or has been overtaken. */
#pragma once

#include "negotiator/core/shares.h"

struct arrear {
    struct standing standing;
    struct lane *lane;
    int64_t short_of;           /* jobs that others' shares must pay for */
    int64_t lastingly_short_of; /* those of them that will still be due once priorities settle */
    int64_t owed;               /* jobs for which room should be gathered */
    bool is_first;              /* of its submitter's lanes */
    bool needs_pool;            /* it would be owed one, but that is more than the share */
};

/* For the first lanes of each submitter that could ever start, in the order of their turns. Begins
 * with shares_find(). */
GArray *arrears_find(const struct share_sources *sources, int64_t now_ms);
