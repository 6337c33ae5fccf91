/* debts.h: the lanes that are owed room, and the holds that gather it for them.
 *
 * A lane with a debt chooses before all others, so that no smaller job breaks up room that would
 * do for it, and it alone may start jobs in its holds. A review (arrears.h) says how many jobs
 * each is owed; between reviews that follows the jobs that start and end.
 *
 * Invariant, after debts_settle(): no debt has room held for more jobs than it is owed, or than are
 * waiting. */
#pragma once

#include <math.h>

#include "negotiator/core/hold.h"
#include "negotiator/core/waiting.h"

struct debt {
    struct lane *lane; /* NULL once that has closed. First, so that the lane can find the debt */
    int64_t id;
    int64_t owed;       /* jobs */
    int64_t rooms;      /* in all of its holds */
    int64_t preempting; /* those of them for which others are being evicted */
    GQueue holds;
    struct classad_rows ready; /* the slots of those that are ready */
    uint64_t failed_in_pass;

    /* For a gang's lane, in place of those holds. */
    struct muster *muster; /* for its next job, or NULL */
    int64_t ticket;        /* the least has waited longest for that */

    /* Caps and concurrency limits are gathered too: the jobs promised count against them. */
    bool awaits_cap;
    int64_t promised;
    struct group *group;
    double weight;
    GArray *limits;
};

struct debts {
    struct farm *farm;
    struct concurrency *concurrency;
    struct negotiator_outbox *outbox;
    GPtrArray *all;                /* by id */
    struct classad_rows mustering; /* the slots of all musters */
    int64_t last_id;
    bool gathering; /* there is a croft-defrag to hold room */
    bool unsettled;
};

struct debts *debts_create(struct farm *farm, struct concurrency *concurrency,
                           struct negotiator_outbox *outbox);
void debts_destroy(struct debts *debts);

/* Each gives NULL if there is none. */
static inline struct debt *lane_debt(const struct lane *lane)
{
    return (struct debt *)lane->watched_from;
}
struct debt *debts_find(const struct debts *debts, int64_t id);

/* The lane's debt, or a new one for no jobs. */
struct debt *debts_open(struct debts *debts, struct lane *lane);

/* How many of its jobs should have room: those that are both owed and waiting. */
int64_t debt_jobs_due(const struct debt *debt);

/* The most weight that its next job may take; or this, for a concurrency limit. */
#define LIMIT_FORBIDS (-INFINITY)
double debt_allowance(struct debts *debts, struct debt *debt);
void debt_await_cap(struct debts *debts, struct debt *debt, bool awaits);

/* To see the caps and limits as they are without any promise, and then to put those back. */
void debts_suspend_promises(struct debts *debts, bool suspended);

/* Holds room for one more job, on a slot with no hold unless both preempt for this debt. */
struct hold *debts_hold(struct debts *debts, struct debt *debt, struct slot *slot,
                        const struct resources *room, bool preempts);

/* Puts a muster on those slots in place of their holds, and of the debt's own muster. */
void debts_muster(struct debts *debts, struct debt *debt, const struct classad_rows *rows,
                  const struct resources *room, int64_t expected_ms, int64_t now_ms);

/* A muster's holds all go together. */
void debts_release(struct debts *debts, struct hold *hold);

/* Releases the holds on slots that have been withdrawn, or have begun to drain. */
void debts_check_machine(struct debts *debts, const struct machine *machine);

/* Call while the job is still in its lane; and once a claim's room has been given back. */
void debts_claim_began(struct debts *debts, const struct lane *lane, struct claim *claim);
void debts_room_freed(struct debts *debts, struct slot *slot);

/* Hands on or releases the holds that are no longer owed. Returns whether a job may now start. */
bool debts_settle(struct debts *debts);
