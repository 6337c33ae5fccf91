/* booking.h: counting one claim in and out of everything that it counts in. It is for claims.c and
 * gangs/enlisting.c, which decide when. */
#pragma once

#include "negotiator/core/claims.h"
#include "queue/lifecycle.h"

/* With both of these, the first claim of a job takes its concurrency limits, and is `job->claim`.
 */

/* For a job that is still in its lane, and is given the shape of that class. */
struct claim *booking_begin(struct claims *claims, struct job *job, const struct job_class *class,
                            const struct placement *placement, int64_t now_ms);

/* For one node of what the job's ad records. */
struct claim *booking_restore(struct claims *claims, struct job *job,
                              const struct claim_terms *terms, int64_t now_ms);

/* Tells the machine, taking over the reference to `ad`. */
void booking_offer(struct claims *claims, const struct claim *claim, struct classad *ad);

/* A claim ends in these two steps, between which its heir is found. The second frees it. */
void booking_discharge(struct claims *claims, const struct claim *claim, int64_t now_ms);
void booking_vacate(struct claims *claims, struct claim *claim, int64_t now_ms);
