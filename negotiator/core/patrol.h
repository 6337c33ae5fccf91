/* patrol.h: carries out the periodic policies of queue/job_policy.h, and holds the offenders of
 * toll.h.
 *
 * A job that has one is looked at when it has changed. It is looked at again, with all the others
 * at the next multiple of PERIODIC_EXPR_INTERVAL, only if that look read the clock. A job that is
 * not idle always waits for that moment, so that two policies cannot pass it back and forth at full
 * speed. */
#pragma once

#include "negotiator/core/claims.h"
#include "queue/job_policy.h"

int64_t patrol_due_ms(const struct claims *claims);

/* Does a bounded share of the looks that are due. */
void patrol_work(struct claims *claims, int64_t now_ms);
