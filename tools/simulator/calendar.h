/* calendar.h: when the running jobs end, soonest first.
 *
 * A heap of values, which unlike common/heap.h touches no job to put it in order. So an entry
 * cannot be taken back: whoever reads one must check that it still holds. */
#pragma once

#include <glib.h>

#include "common/job.h"

struct ending {
    int64_t at_ms;
    struct job_id job;
};

/* The calendar is an array of those, in no order that others may rely on. */
void calendar_add(GArray *calendar, struct ending ending);

/* NULL if it is empty. */
const struct ending *calendar_first(const GArray *calendar);
void calendar_drop_first(GArray *calendar);
