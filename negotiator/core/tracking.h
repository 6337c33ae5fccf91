/* tracking.h: keeps waiting jobs' ranks true as files and machines come and go.
 *
 * A change starts a sweep over the queue, a little in each step. The next may begin only after a
 * pause in proportion to its work, so a catalogue that never rests costs a small part of a core. */
#pragma once

#include "negotiator/core/lingering.h"

struct tracking {
    const struct queue *queue;
    struct steering *steering;
    struct waiting *waiting;
    struct lingering *lingering;

    uint64_t version; /* of the catalogue and the atlas, when the last sweep began */
    bool in_sweep;
    struct job_id next;
    int64_t work;
    int64_t pause_end_ms;
};

int64_t tracking_due_ms(const struct tracking *tracking);

/* True if any job's rank has changed. */
bool tracking_work(struct tracking *tracking, int64_t now_ms);
