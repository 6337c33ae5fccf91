/* claims.h: jobs' leases on parts of machines, and the conversation with startds about them.
 *
 * Invariant: each claim is counted once in its slot, its submitter, its groups and its concurrency
 * limits, and is recorded in its job's ad, from which a restart rebuilds all of that. A job waits
 * in a lane exactly if it is idle and has no claim. */
#pragma once

#include "negotiator/core/drains.h"
#include "negotiator/core/matcher.h"
#include "negotiator/core/meters.h"
#include "negotiator/core/quarantine.h"
#include "negotiator/core/reach_log.h"
#include "queue/job_policy.h"

struct claims {
    struct queue *queue;
    struct farm *farm;
    struct accounts *accounts;
    struct meters *meters;
    struct concurrency *concurrency;
    struct classes *classes;
    struct steering *steering;
    struct reach_log *reach_log;
    struct waiting *waiting;
    struct lingering *lingering;
    struct matcher *matcher;
    struct debts *debts;
    struct drains *drains;
    struct quarantine *quarantine;
    struct tasks *tasks;
    struct negotiator_outbox *outbox;
    const struct notes *notes;
    bool jobs_run_unwatched;
    int64_t notice_ms;      /* how much later than we a machine may notice that it is cut off */
    int64_t lease_check_ms; /* start both at NEVER */
    int64_t rest_end_ms;
};

/* Takes up the queue's jobs after a restart: their machines are away until they dial in. */
void claims_restore(struct claims *claims, int64_t now_ms);

/* Frees every claim, telling nobody. */
void claims_finish(struct claims *claims);

/* Must come before a waiting job is changed or freed. Accepts any job. */
void claims_stop_waiting(struct claims *claims, struct job *job);

/* Puts the job in or out of the lanes, or has it stopped, as its status now requires. */
void claims_follow_status(struct claims *claims, struct job *job);

/* Holds, releases or removes the job, which may free it. */
void claims_obey(struct claims *claims, struct job *job, const struct verdict *verdict,
                 int64_t now_ms);

/* Ends the claim of a job that is being removed, which frees the job. Its machine is told to stop
 * it whenever it lists the claim. */
void claims_abandon(struct claims *claims, struct job *job, int64_t now_ms);

/* False if the job is a task's that has no work for it; it is then freed. */
bool claims_begin(struct claims *claims, const struct match *match, int64_t now_ms);

/* Settles the difference between the claims that a machine lists on arrival and ours. */
void claims_compare(struct claims *claims, struct machine *machine, const GArray *listed,
                    int64_t now_ms);
void claims_started(struct claims *claims, struct machine *machine,
                    const struct started_message *started);
void claims_ended(struct claims *claims, struct machine *machine, const struct ended_message *ended,
                  int64_t now_ms);

/* The machine's claims now last only until their leases run out. */
void claims_machine_left(struct claims *claims, const struct machine *machine, int64_t now_ms);

/* When a claim on a machine that is away is given up. */
int64_t claims_lease_end_ms(const struct claims *claims, const struct claim *claim);

int64_t claims_due_ms(const struct claims *claims);
void claims_work(struct claims *claims, int64_t now_ms);
