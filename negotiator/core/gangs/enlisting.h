/* enlisting.h: what claims.c does for a job with a gang: all of its claims begin in one step and
 * one commit, and the job ends with the last. */
#pragma once

#include "negotiator/core/booking.h"
#include "negotiator/core/gangs/gang.h"

void enlisting_begin(struct claims *claims, struct job *job, const struct lineup *lineup,
                     int64_t now_ms);

/* `terms` has nodes. */
void enlisting_restore(struct claims *claims, struct job *job, struct claim_terms terms,
                       int64_t now_ms);

/* After gang_hear(), or when a member's machine has left. May free any of the claims, and the job.
 */
void enlisting_settle(struct claims *claims, struct job *job, int64_t now_ms);
