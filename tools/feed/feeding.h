/* feeding.h: keeping a live pool's queues as full as a feeder's workload wants them. */
#pragma once

#include "tools/feed/sleepers.h"

struct feeding;

/* Borrows both. The pool's seconds each stand for `time_scale` of the workload's. NULL if the pool
 * does not answer. */
struct feeding *feeding_create(struct workload *workload, const struct sleepers *sleepers,
                               double time_scale, struct error *err);
void feeding_destroy(struct feeding *feeding);
DEFINE_OWNED(feeding, feeding_destroy)

/* Replaces the jobs that have stopped waiting, as of `now_ms` on the workload's clock. A
 * negotiator that is away is no failure, and only makes a warning; one that refuses the jobs is. */
bool feeding_top_up(struct feeding *feeding, int64_t now_ms, struct error *err);

/* Of jobs that the pool is known to have taken. */
int64_t feeding_submitted(const struct feeding *feeding);
