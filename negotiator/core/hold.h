/* hold.h: room being gathered on one slot, as it comes free.
 *
 * While other jobs are still in the way, what has been gathered is lent to jobs that will end
 * before the rest is expected, or that accept eviction. A hold that preempts lends nothing, and may
 * be for several jobs. */
#pragma once

#include "negotiator/core/claim.h"
#include "negotiator/core/classes.h"

struct hold {
    struct slot *slot;
    struct debt *debt; /* that it is to pay */
    GList in_debt;
    struct resources room; /* for one job */
    int64_t rooms;
    bool preempts;
    int64_t expected_ms; /* when the room should be free */
    bool obstructed;     /* by more than borrowers */
    bool ready;          /* for a job */

    /* A muster keeps these, and for its holds the three above, by all of its slots. */
    struct muster *muster; /* or NULL */
    int64_t own_ready_ms;
};

/* It keeps nothing back before the first hold_update(). */
struct hold *hold_create(struct slot *slot, const struct resources *room);
void hold_destroy(struct hold *hold, struct farm *farm, struct negotiator_outbox *outbox);

/* Must follow a change to `rooms`, and the end of any claim on the slot. Evicts the borrowers once
 * they alone are in the way, and reprieves victims who no longer are. */
void hold_update(struct hold *hold, struct farm *farm, struct negotiator_outbox *outbox);

/* Whether nothing but borrowers is in the way; and telling those to go who accept that. */
bool hold_is_clear(const struct hold *hold);
void hold_evict_borrowers(const struct hold *hold, struct negotiator_outbox *outbox);

bool hold_lends_to(const struct hold *hold, const struct job_class *class, int64_t now_ms);
