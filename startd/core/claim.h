/* claim.h: one claim, from its arrival until it is forgotten. Its phases are HTCondor's activities.
 *
 *     BUSY <-> RETIRING
 *        \      /          any of the three -> VACATING -> KILLING        any -> OVER
 *       SUSPENDED
 *
 * Once the phase has changed, the identity ad records all that the next startd must know. */
#pragma once

#include "startd/core/meter.h"
#include "startd/core/slot.h"

enum claim_phase {
    CLAIM_BUSY,
    CLAIM_RETIRING,
    CLAIM_SUSPENDED,
    CLAIM_VACATING, /* it has had the soft signal */
    CLAIM_KILLING,
    CLAIM_OVER,
};

/* Why a job was signalled. */
struct verdict {
    char *reason;
    enum hold_code hold; /* 0 if it may run again */
    int32_t subcode;
};

struct claim {
    struct claim_id id;
    struct tenancy tenancy;
    struct classad *job;      /* NULL once over, and if it was lost */
    struct classad *identity; /* NULL if it never had room, and if it was lost */
    bool kept;                /* the keeper was asked to run it, or has said that it holds it */
    bool unconfirmed;         /* the keeper has changed, and the new one has not listed it yet */
    int64_t started_ms;       /* NEVER until it has */

    enum claim_phase phase;
    int64_t phase_ms;       /* when it was entered; NEVER if the claim has only ever been BUSY */
    int64_t suspended_ms;   /* in all, before `phase_ms` */
    bool preempted;         /* PREEMPT has been true, from which there is no reprieve */
    enum eviction eviction; /* what the negotiator wants */
    char *eviction_reason;
    struct verdict verdict; /* from VACATING on */
    int64_t kill_ms;        /* when VACATING */

    int64_t overdue_ms; /* when it has outlasted the duration that it declared, or NEVER */
    int64_t ruling_ms;  /* when the policy may next have something to say */
    int64_t due_ms;     /* the earliest of that, the meter's time and the lease's */
    struct meter meter;
    struct view *view; /* look.c's; NULL until an expression needs the ads */

    struct ended_message result; /* when OVER */
};

/* A claim that is BUSY, but has no job or room yet. */
struct claim *claim_create(struct claim_id id);
void claim_destroy(struct claim *claim);

/* Replaces the identity, which others may share, by one that shows the claim as it now is. */
void claim_enter(struct claim *claim, enum claim_phase phase, int64_t now_ms);

/* Takes up what an earlier startd recorded in the identity. */
void claim_recall(struct claim *claim);

/* Gives up the room and keeps a copy of `result`, with the verdict if the job was stopped. */
void claim_end(struct claim *claim, const struct ended_message *result);

/* The time since the job started, divided in two. */
int64_t claim_suspended_ms(const struct claim *claim, int64_t now_ms);
int64_t claim_run_ms(const struct claim *claim, int64_t now_ms);

struct message claim_started_message(const struct claim *claim);
struct message claim_ended_message(const struct claim *claim);

/* How long after losing the negotiator the job is sent each signal. */
int64_t claim_lease_kill_ms(const struct claim *claim);
int64_t claim_lease_interrupt_ms(const struct claim *claim, int64_t vacate_ms);
