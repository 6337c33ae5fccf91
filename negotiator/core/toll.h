/* toll.h: makes a submitter pay for the work that its jobs' expressions cause.
 *
 * Ordinary work is free. Heavy work that starts no job is paid off over time, and a submitter who
 * owes too much is benched: its jobs are passed over until it has caught up, so that it takes only
 * a part of the negotiator's time. A job that passes a limit of evaluation is an offender, for
 * patrol.h to hold. */
#pragma once

#include "classad/eval.h"
#include "negotiator/core/accounts.h"
#include "queue/queue.h"

/* Stands for all the waiting jobs of a cluster, from `next` on, that match in the same way. */
struct offence {
    struct job_id next;
    struct classad_expr *requirements, *rank;
};

struct toll {
    const struct classad_effort *effort;
    bool is_levied; /* not where the clock is virtual, and work takes no time */
    GQueue offences;
};

void toll_finish(struct toll *toll);
void toll_forget_first_offence(struct toll *toll);

/* For the work since the reading `before`, done for a job that is in its lane. True if the job has
 * offended, and then what was found out cannot be relied on. */
bool toll_charge(struct toll *toll, const struct job *job, const struct classad_effort *before,
                 int64_t now_ms);

/* The same for work that has found the job a place. */
bool toll_inspect(struct toll *toll, const struct job *job, const struct classad_effort *before,
                  int64_t now_ms);

/* classad_eval() on such a job's behalf, as one of many: `error` if its submitter is benched. */
struct classad_value toll_eval(struct toll *toll, const struct job *job,
                               const struct classad_expr *expr, struct classad_env env,
                               int64_t now_ms);

/* The work since `before`, in the units of a step's budget: ordinary jobs looked at. */
int toll_work_since(const struct toll *toll, const struct classad_effort *before);

static inline bool submitter_is_benched(const struct submitter *submitter, int64_t now_ms)
{
    return submitter->principal->benched_until_ms > now_ms;
}
