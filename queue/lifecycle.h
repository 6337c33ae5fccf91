/* lifecycle.h: every change of a job's state, with the attributes and events that record it.
 *
 *               claimed             exits
 *       idle  ---------->  running  ------>  completed
 *       ^  |  <----------    |                             the last two go to the history
 *       |  v    evicted      |
 *       held  <--------------+       any  ->  removed
 *
 * A job's policy can turn an exit into a hold, a removal or a return to idle.
 * Holding or removing a running job changes its status at once, but its claim lasts until the
 * machine says that it has ended. Until then the job neither runs elsewhere nor leaves. */
#pragma once

#include "common/message.h"
#include "queue/job_policy.h"
#include "queue/queue.h"

/* What must outlast a restart. The strings are borrowed. */
struct claim_terms {
    const char *startd;
    const char *slot;
    const char *nodes; /* of a job on several: the startd and slot of each, as words; or NULL */
    struct resources portion; /* of each */
    double weight;            /* of all */
    int64_t gone_ms;          /* when the machine goes away, or NEVER */
};

/* The job's latest attempt. */
struct claim_id job_claim_id(const struct job *job);

/* False if the job has no claim. The strings last until the job next changes. */
bool job_claim_terms(const struct job *job, const struct resource_kinds *kinds,
                     struct claim_terms *terms);

/* Begins a new attempt at an idle job. Its ad and the store learn of that from the second. */
void job_claimed(struct job *job);
void job_record_claim(struct queue *queue, struct job *job, const struct claim_terms *terms,
                      int64_t now_ms);

/* For a job with a claim. A later report tells of the slot's Activity, and a repeated one changes
 * nothing. */
void job_started(struct queue *queue, struct job *job, const struct started_message *started);

/* Each returns false if the job has left the queue, and is freed. */
bool job_ended(struct queue *queue, struct job *job, const struct ended_message *ended);
bool job_obey(struct queue *queue, struct job *job, const struct verdict *verdict, int64_t now_ms);

/* For a job that no policy will act on again. A queue without a store has no user to release it
 * either, so there a held one leaves, and is freed. */
void job_drop_if_stuck(struct queue *queue, struct job *job);
