/* needs.h: what the negotiator and croft-defrag say to each other about room.
 *
 *     croft-defrag          negotiator
 *       HOLDS, empty   ->
 *                      <-   NEEDS: who is owed room, and how the slots stand that could give it
 *       HOLDS          ->   keeps that room for them, for as long as they are owed it
 *                      <-   NEEDS, a while later
 *
 * The daemon chooses where, and how much waste to accept. The negotiator alone knows who is owed
 * what at this instant, so it drops a hold the moment that ends. */
#pragma once

#include "common/shape.h"

/* Jobs of one submitter and one kind that are owed room, and that smaller jobs beat to it. */
struct need {
    int64_t id; /* from 1; the same from one report to the next */
    struct resources shape;
    int64_t count; /* of jobs */
    GArray *homes; /* guint, rising: the sites, not held, that would take such a job if empty */
};

struct tenant {
    struct resources portion;
    int64_t started_ms;
    int64_t ends_by_ms; /* NEVER unless the job has declared a duration */
    int64_t typical_ms; /* how long its submitter's jobs have lately run; 0 if that is not known */
    bool borrower;      /* of the held room */
};

/* A partitionable slot. */
struct site {
    int64_t slot;          /* the negotiator's number for it; first, to serve as a key */
    struct resources free; /* held or not */
    int64_t held_for;      /* a need's id, or 0 */
    guint tenant_count; /* they follow those of the site before; 0 if there was no space for them */
};

struct needs {
    GArray *needs; /* the most deserving first */
    GArray *sites; /* all that are held, and as many others as may help and fit in a message */
    GArray *tenants;
    int64_t farm_cores;
    int64_t wasted_core_ms; /* idle in holds since the last report */
};

struct hold_order {
    int64_t slot;
    int64_t need;
    int64_t ready_ms; /* when the room is expected: it is lent to jobs that end by then */
};

/* With empty arrays. */
struct needs needs_create(void);
void needs_clear(struct needs *needs);
