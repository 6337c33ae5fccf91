/* claim.h: one job's lease on part of a machine. claims.h begins and ends them. */
#pragma once

#include "negotiator/core/accounts.h"
#include "negotiator/core/farm.h"
#include "negotiator/core/outbox.h"
#include "queue/queue.h"

struct claim {
    struct job *job;
    struct queue *unrecorded_in; /* NULL once the job's ad shows the claim */
    struct slot *slot;
    struct member *member; /* of a gang; NULL if the job has one node */
    GList in_slot;
    GList in_submitter;
    const struct resources *portion; /* see claim_set_portion() */
    double weight;
    struct submitter *submitter;
    GArray *limits;
    struct classad *identity; /* from the startd, once the job has started; or else NULL */
    char *identity_text;      /* the same in a third of the memory, in a live pool */
    int64_t since_ms;
    int64_t first_ms;       /* when it, or the claim that it succeeded, was matched */
    int64_t duration_ms;    /* the most that the job will run; 0 if it does not say */
    bool evictable;         /* the job accepts that, in return for borrowed room */
    bool borrowed;          /* its room is kept for a hold or a drain */
    bool by_preemption;     /* others were evicted for it */
    bool listed;            /* scratch, while a startd's list of claims is checked */
    enum eviction eviction; /* EVICT_REPRIEVE unless it has been told to leave */
    char *eviction_reason;
};

/* The claims on a slot, the oldest first. None may end meanwhile. */
#define EACH_CLAIM_ON(claim, slot)                                                                 \
    for (struct claim * (claim) = claim_at((slot)->claims.head); claim;                            \
         (claim) = claim_at((claim)->in_slot.next))

static inline struct claim *claim_at(const GList *link)
{
    return link ? link->data : NULL;
}

static inline bool claim_is_leaving(const struct claim *claim)
{
    return claim->eviction != EVICT_REPRIEVE;
}

static inline bool claim_has_started(const struct claim *claim)
{
    return claim->identity || claim->identity_text;
}

/* Shares it with the submitter's latest claim if that has the same, as it mostly does. */
void claim_set_portion(struct claim *claim, const struct resources *portion);

void claim_set_identity(struct claim *claim, const struct classad *identity, bool as_text);

/* Takes it out of its lists, and frees it. */
void claim_discard(struct claim *claim);

/* Into the lists of its slot and its submitter. */
void claim_enlist(struct claim *claim);

/* Must follow a change to the priority of the claim's job. */
void claim_note_order(const struct claim *claim);

/* Whether any running job of the submitter's comes after that one. Mostly it need not look. */
bool submitter_runs_later_job(struct submitter *submitter, const struct job *job);

/* Writes the claim into its job's ad, unless that has been done. */
void claim_record(struct claim *claim);

/* Learns from it how long its submitter's jobs run, and the farm's. */
void claim_completed(const struct claim *claim, struct farm *farm, int64_t at_ms);

/* Does nothing if it has been told to leave at least as harshly. */
void claim_evict(struct claim *claim, enum eviction manner, const char *reason,
                 struct negotiator_outbox *outbox);

/* Takes back an eviction of just that manner. */
void claim_reprieve(struct claim *claim, enum eviction manner, struct negotiator_outbox *outbox);

/* For a machine that has come back. */
void claim_repeat_eviction(const struct claim *claim, struct negotiator_outbox *outbox);

/* The ad of the slot in which the job runs. The caller owns it. */
struct classad *claim_slot_ad(const struct claim *claim, const struct farm *farm);
