/* queue.h: the jobs that have not yet left, and the history of those that have.
 *
 * The queue is part of the negotiator's core: it lives in memory, and mirrors each change in the
 * writes of its records. submission.h brings jobs in, and lifecycle.h moves them along. */
#pragma once

#include "common/config/settings.h"
#include "common/heap.h"
#include "common/resources.h"
#include "queue/job_index.h"
#include "queue/records.h"

/* There may be millions, and these 72 bytes fill one of the allocator's sizes. */
struct job {
    struct job_id id;
    int32_t priority;      /* JobPrio */
    int32_t attempt;       /* NumJobMatches */
    int64_t queued_s : 56; /* QDate */
    enum job_status status : 7;
    bool has_policy : 1; /* job_policy_applies() */
    struct classad *ad;
    int64_t look_ms; /* when its periodic policy is due; NEVER unless it is on the agenda */
    uint32_t agenda_place;

    /* These are the negotiator's; the queue never looks at them. */
    uint32_t lane_place;
    struct lane *lane;
    struct claim *claim;
    struct suitor *suitor;
};

/* The last number of each kind that was handed out. */
struct queue_counters {
    int64_t cluster;
    int64_t history;
    int64_t event;
};

enum {
    LOOK_AT_ONCE = 0, /* the `look_ms` of a job that has changed */
};

struct queue {
    struct records records;
    const struct resource_kinds *kinds;
    const struct host_settings *host;
    const struct job_settings *site;
    struct classad *reserved; /* see reserved.h */
    struct job_index jobs;
    GHashTable *last_event; /* by an agent's address, while it has not caught up */
    GHashTable *owner_size; /* each owner's jobs, with those being submitted; needs a store */
    int64_t size;           /* the sum of those */
    struct heap agenda;     /* jobs by `look_ms` */
    GArray *dropped;        /* without a store: the ids of jobs that a policy took out */
    struct queue_counters counters;
    struct queue_counters saved_counters;
};

/* Reads back what the store holds. NULL if it cannot, or if a transform would change what is
 * reserved. */
struct queue *queue_create(struct records records, const struct resource_kinds *kinds,
                           const struct settings *settings, int64_t now_ms, struct error *err);
void queue_destroy(struct queue *queue);
DEFINE_OWNED(queue, queue_destroy)

/* NULL if there is no such job, or none from that id on. */
struct job *queue_find(const struct queue *queue, struct job_id id);
struct job *queue_first_from(const struct queue *queue, struct job_id id);
struct job *queue_after(const struct queue *queue, struct job_id id);

const char *job_owner(const struct job *job);

/* Adds a job that is not in the queue, writing nothing. The queue keeps a reference to `ad`. */
struct job *queue_insert(struct queue *queue, struct job_id id, struct classad *ad);

/* Counts jobs in or out, and returns how many the owner then has. */
int64_t queue_count(struct queue *queue, const char *owner, int64_t change);

/* Must follow every change to a job. */
void queue_save(struct queue *queue, struct job *job);

/* Gives the job, which is in no lane, an edited ad, and saves it. */
void queue_replace_ad(struct queue *queue, struct job *job, struct classad *ad);

/* Puts the job on the agenda, or with NEVER takes it off. */
void queue_plan_look(struct queue *queue, struct job *job, int64_t at_ms);

/* No policy applies to the job from now on. */
void queue_exempt(struct queue *queue, struct job *job);

/* Moves the job to the history, and frees it. */
void queue_retire(struct queue *queue, struct job *job);

/* Must end each step of the core, so that no number is handed out twice across a restart. */
void queue_save_counters(struct queue *queue);
