/* claim.h: one claim, from its arrival until it is forgotten.
 *
 *     ACTIVE -> INTERRUPTED -> KILLED
 *        \___________\___________\____-> OVER
 */
#pragma once

#include "startd/core/slot.h"

enum claim_phase {
    CLAIM_ACTIVE,
    CLAIM_INTERRUPTED,
    CLAIM_KILLED,
    CLAIM_OVER,
};

struct claim {
    struct claim_id id; /* first, so that a claim is its own key */
    GList link;
    enum claim_phase phase;
    struct tenancy tenancy;
    struct classad *job;      /* NULL once over, and if it was lost */
    struct classad *identity; /* NULL if it never had room, and if it was lost */
    bool kept;                /* the keeper was asked to run it, or has said that it holds it */
    bool unconfirmed;         /* the keeper has changed, and the new one has not listed it yet */
    int64_t started_ms;       /* NEVER until it has */
    int64_t kill_ms;          /* when INTERRUPTED */
    const char *stop_reason;
    struct ended_message result; /* when OVER */
};

/* A claim that is ACTIVE, but has no job or room yet. */
struct claim *claim_create(struct claim_id id);
void claim_destroy(struct claim *claim);

/* Gives up the room and keeps a copy of `result`. */
void claim_end(struct claim *claim, const struct ended_message *result);

struct message claim_started_message(const struct claim *claim);
struct message claim_ended_message(const struct claim *claim);

/* The time from the soft signal to the hard one. */
int64_t claim_vacate_ms(const struct claim *claim, const struct startd_settings *settings);

/* How long after losing the negotiator the job is sent each signal. */
struct lease {
    int64_t interrupt_after_ms;
    int64_t kill_after_ms;
};
struct lease claim_lease(const struct claim *claim, const struct startd_settings *settings);
