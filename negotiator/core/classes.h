/* classes.h: idle jobs that the same slots would take.
 *
 * Jobs are in one class if they agree in all that either Requirements or the test of fit can read.
 * Rank is not part of that, so 100,000 jobs with a rank each can be one class, and what is learnt
 * about one of them, such as that nothing matches it, holds for all. */
#pragma once

#include "negotiator/core/concurrency.h"
#include "negotiator/core/farm.h"

struct job_class {
    struct classad *ad; /* what its jobs have in common that matters */
    size_t references;
    uint32_t hash;
    bool changes_unseen;    /* it may come to match with nothing happening but time passing */
    bool shape_is_fixed;    /* no slot would make `shape` another */
    bool rounding_is_fixed; /* every slot that rounds like the farm's sample makes it `rounded` */
    bool evictable;         /* its jobs accept that, in return for room that is held for others */
    struct shape shape;     /* as it is without a slot to look at */
    struct resources rounded;
    double weight;           /* what one job is expected to cost, on all its nodes */
    GPtrArray *alternatives; /* the classes of its jobs in their other shapes; or NULL */
    bool is_gang;            /* it has those, or several nodes: see gangs/ */
    GArray *limits;          /* from concurrency_needs() */

    /* What matching has learnt of it. */
    struct classad_memo memo;
    uint64_t failed_in_pass;
    uint64_t failed_at_version;
    struct classad_rows homes; /* classes_homes() */
    uint64_t homes_version;
    int64_t homes_ms;
    struct classad_rows roomy; /* classes_roomy() */
    uint64_t roomy_version;
    uint64_t settled_version; /* the farm's roster_version when `is_settled` was found */
    int tries;                /* at placing its jobs, up to a few */
    bool is_settled;
    bool homeless; /* in every shape, when that was last asked */
    size_t haven;  /* pairing.c's */
    int64_t haven_missed_ms;
};

struct classes;

struct classes *classes_create(struct farm *farm, const struct concurrency *concurrency);

/* Every class must have been released. */
void classes_destroy(struct classes *classes);

/* True between a job as MY and a slot if both Requirements hold and the requests do not exceed
 * what the slot has left. */
const struct classad_expr *classes_condition(const struct classes *classes);

/* Whether the farm has changed in a way that may tell apart jobs of one class. If so, release
 * every class and call classes_renew(). */
bool classes_outdated(const struct classes *classes);
void classes_renew(struct classes *classes);

/* Returns a reference. */
struct job_class *classes_of_job(struct classes *classes, const struct classad *job,
                                 int64_t now_ms);
void classes_release(struct classes *classes, struct job_class *class);

static inline int class_shape_count(const struct job_class *class)
{
    return 1 + (class->alternatives ? (int)class->alternatives->len : 0);
}

/* Shape 0 is the class itself. */
static inline struct job_class *class_shape(struct job_class *class, int shape)
{
    return shape ? class->alternatives->pdata[shape - 1] : class;
}

/* Whether its jobs may be lent room that is kept for others, even if no drain invites them. */
static inline bool class_may_borrow(const struct job_class *class)
{
    return class->evictable || class->shape.duration_ms > 0 || class->alternatives;
}

/* Whether the slot has all that a job of the class asks for, with or without what a hold keeps. */
bool class_has_room(const struct job_class *class, const struct farm *farm, const struct slot *slot,
                    bool may_take_kept);

/* The slots that have it without. Keeping this up costs a little for each change to the farm. */
const struct classad_rows *classes_roomy(struct classes *classes, struct job_class *class);

/* The slots that would take a job of the class, or one node of it, if they were empty. */
const struct classad_rows *classes_homes(struct classes *classes, struct job_class *class,
                                         int64_t now_ms);

/* The same, if each of those takes such a job whenever it has the room. NULL if that is not so, or
 * the class has not been tried often enough to be worth finding it out. */
const struct classad_rows *classes_sure_homes(struct classes *classes, struct job_class *class,
                                              int64_t now_ms);
