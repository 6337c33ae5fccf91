/* circles.h: waiting jobs that have ranks, and that may take each other's turns.
 *
 * A circle is one submitter's jobs of one priority and number of cores, so whichever of them
 * starts, no share changes. Its Nth job is due once N have started, in whatever order:
 *
 *     waiting  a b c d      c starts: a is due      d starts: b is due
 *                           a starts: c's turn goes by, since it has had it
 *
 * Each job is also listed as a fan of the few slots that it ranks highest, so that a freed slot
 * finds its job without asking them all. */
#pragma once

#include "classad/rows.h"
#include "negotiator/core/accounts.h"
#include "queue/queue.h"

struct fan {
    struct suitor *suitor;
    size_t row;
    uint32_t place;
};

struct suitor {
    struct job *job; /* NULL once it has started ahead of its turn */
    struct circle *circle;
    GList in_age, in_surveys;
    GList in_turn; /* among the undue, and later among the overdue */
    int64_t patience_ms;
    int64_t due_ms; /* NEVER until it is */
    uint32_t deadline_place;
    bool is_overdue;

    /* From its last survey of the farm, as that is when empty. */
    int64_t surveyed_ms; /* NEVER before the first */
    uint64_t roster_version;
    int64_t farm_cores;
    double best_rank;
    double worst_rank; /* NAN until it is wanted */
    struct fan *fans;
    size_t fan_count;
};

struct circle {
    const struct submitter *submitter;
    int32_t priority;
    int64_t cores;
    uint64_t first_taste; /* a hash of what its first job's Rank is made of */
    bool tastes_differ;

    GQueue by_age;
    GQueue undue;            /* with those that have started */
    struct heap by_deadline; /* the due, until they are found to be overdue */
    GQueue overdue;
    GQueue unsurveyed, surveyed; /* the latter by how long ago */
    GHashTable *fans; /* a heap for each row that has some: the highest rank, then the oldest */
};

struct circles;

struct circles *circles_create(int64_t patience_ms);

/* Every job must have left. */
void circles_destroy(struct circles *circles);

/* A job whose Rank is a constant joins only if it has a patience of its own. One that leaves with a
 * claim has started. */
void circles_join(struct circles *circles, struct job *job, const struct submitter *submitter,
                  int64_t cores, int64_t now_ms);
void circles_leave(struct circles *circles, struct job *job);

/* Call before the job leaves. */
void circle_count_start(const struct job *job, int64_t now_ms);

/* Moves up to `most` jobs whose patience has run out to the end of `overdue`. */
void circle_find_overdue(struct circle *circle, int most, int64_t now_ms);

/* It keeps its place, and will be surveyed again. */
void suitor_rank_changed(struct suitor *suitor);

/* Records a survey. `favourites` are the slots of that rank, or none if there are too many. */
void suitor_set_favourites(struct suitor *suitor, double rank,
                           const struct classad_rows *favourites, int64_t now_ms);

/* NULL if the slot has none. */
const struct heap *circle_fans(const struct circle *circle, size_t row);
