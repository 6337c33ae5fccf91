/* survey.h: what a simulator asks of a negotiator that no message would tell it. */
#pragma once

#include "common/locality.h"
#include "common/shape.h"
#include "negotiator/core/idleness.h"
#include "negotiator/core/negotiator.h"

struct admission {
    int group; /* an index into snapshot_groups() */
    struct shape shape;
    bool has_policy;   /* which has a say in what becomes of it */
    bool misfit;       /* no slot would ever take it, even when empty; so it was not queued */
    bool time_matters; /* it may come to match with nothing happening but time passing */
};

/* As snapshot_add_job(), and says what became of the job. */
struct admission survey_admit(struct negotiator *negotiator, struct job_id id, struct classad *ad,
                              int64_t now_ms);

/* Whether any job so far depends on the time of day as slots advertise it. */
bool survey_clocks_are_read(const struct negotiator *negotiator);

bool survey_job_is_queued(const struct negotiator *negotiator, struct job_id id);
bool survey_job_is_claimed(const struct negotiator *negotiator, struct job_id id);

/* From now on, no policy keeps the job in the queue. */
void survey_give_up_on(struct negotiator *negotiator, struct job_id id);

/* The ids of jobs that policies have removed, or held for good. The caller empties it. */
GArray *survey_dropped_jobs(struct negotiator *negotiator);

/* The group that the job's claim is charged to, as in struct admission. */
int survey_claim_group(const struct negotiator *negotiator, struct job_id id);

/* What the job's claim is charged. */
double survey_claim_weight(const struct negotiator *negotiator, struct job_id id);

/* What the job's claim has achieved. False if the job has neither files nor a rank of places. */
bool survey_claim_reach(const struct negotiator *negotiator, struct job_id id, struct reach *reach);

/* Adds each core that is on offer to one cause, once the negotiator's work is done. Waiting jobs
 * explain only as many cores as they ask for, unless they stand for a `bottomless` supply. */
void survey_idle_cores(struct negotiator *negotiator, bool bottomless, int64_t now_ms,
                       int64_t cores[IDLE_CAUSE_COUNT]);
