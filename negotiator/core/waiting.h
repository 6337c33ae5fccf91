/* waiting.h: the idle jobs, in the order in which they are served.
 *
 *     group  ->  submitters  ->  lanes  ->  jobs
 *
 * A lane holds one submitter's jobs of one class, by priority and age, and a submitter's lanes are
 * ordered by their first jobs. When that job cannot start, the whole lane is set aside for a while,
 * so a thousand jobs that fit nowhere cost one look. */
#pragma once

#include "negotiator/core/accounts.h"
#include "negotiator/core/classes.h"
#include "negotiator/core/steering.h"
#include "queue/queue.h"

struct lane {
    struct submitter *submitter;
    struct job_class *class;
    bool is_aloof; /* its jobs have turned slots down: see lingering.h */
    struct heap jobs;
    uint32_t place;   /* among the submitter's lanes, unless it is set aside */
    GQueue *aside_in; /* or NULL */
    GList aside_link;
    GList in_submitter;
    GList in_waiting;
    struct lane **watched_from; /* set to NULL when the lane closes; or NULL */
    bool *alarm;                /* with that, set whenever a job leaves */
    bool passed_over;           /* since the last review, for a later job or for its price */
    int64_t failed_at_match;    /* the matcher's count when it found none */
};

struct waiting;

struct waiting *waiting_create(struct classes *classes, struct accounts *accounts,
                               struct steering *steering, struct toll *toll,
                               const struct negotiator_settings *settings);
void waiting_destroy(struct waiting *waiting);

/* An added job has no lane until waiting_sort() gets to it. Removing accepts any job. */
void waiting_add(struct waiting *waiting, struct job *job);
void waiting_remove(struct waiting *waiting, struct job *job);

/* For a job that has been given its lane. */
void waiting_rank_changed(struct waiting *waiting, struct job *job, int64_t now_ms);

/* Moves the job to its lane's twin of that kind, if it has a lane yet and is not there. */
void waiting_set_aloof(struct waiting *waiting, struct job *job, bool is_aloof);

bool waiting_is_empty(const struct waiting *waiting);

/* Gives ranks and lanes to up to `*budget` jobs, counting it down. True if all have one then. */
bool waiting_sort(struct waiting *waiting, int *budget, int64_t now_ms);

/* Every lane, the oldest first. */
const GQueue *waiting_lanes(const struct waiting *waiting);

/* Whether any lane's class_may_borrow(); and whether any is a gang's. */
bool waiting_has_borrowers(const struct waiting *waiting);
bool waiting_has_gangs(const struct waiting *waiting);

/* The least memory for each core that any lane asks for. With many lanes it may lag a little. */
double waiting_thinnest_mib(struct waiting *waiting);

/* The order among one submitter's jobs. */
bool job_before(const void *left, const void *right);

/* Whether the first job of lane `a` comes before that of lane `b`. */
bool lane_before(const void *a, const void *b);

/* For a submitter in its group's list. */
struct lane *submitter_first_lane(const struct submitter *submitter);

/* A lane in `aside` is out of the order until that is restored, or leaves it when emptied. */
void lane_set_aside(struct lane *lane, GQueue *aside);
void lanes_restore(GQueue *aside);
