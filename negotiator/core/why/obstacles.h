/* obstacles.h: everything that keeps one job off one slot.
 *
 * The clauses of both Requirements are judged as if the slot had what the job asks for. So one that
 * only says again that the job must fit, as `Memory >= RequestMemory` does, is never blamed. */
#pragma once

#include "classad/anatomy.h"
#include "negotiator/core/farm.h"

struct meeting {
    const struct classad *job;
    struct classad *slot;
    struct resources room;
    const struct resource_kinds *kinds;
    int64_t now_ms;
};

enum slot_view {
    AS_IT_IS,
    WHEN_EMPTY,
};

struct meeting meeting_of(struct farm *farm, const struct classad *job, struct slot *slot,
                          enum slot_view view, int64_t now_ms);

enum obstacle_kind {
    OBSTACLE_REQUEST, /* it is no amount */
    OBSTACLE_SIZE,
    OBSTACLE_JOB_CLAUSE,
    OBSTACLE_SLOT_CLAUSE,
};

struct obstacle {
    enum obstacle_kind kind;
    int resource; /* of the first two */
    int64_t wanted, had;
    const struct classad_expr *clause; /* of the others; borrowed from its ad */
    const char *attribute;             /* in which that stands */
    double effort; /* a guess at how much removing it would ask: about 1 for a small change */
};

/* More than this is only for an administrator to do. */
#define SUBMITTERS_EFFORT 5.0

/* An array of them, which is empty if the job can start there. */
GArray *obstacles_find(const struct meeting *meeting);

static inline const struct obstacle *obstacle_at(const GArray *obstacles, size_t index)
{
    return &g_array_index(obstacles, struct obstacle, index);
}

/* Equal for the same obstacle on any slot. */
const void *obstacle_key(const struct obstacle *obstacle, const struct resource_kinds *kinds);

/* As the obstacle's clause sees the two ads. */
struct classad_env obstacle_env(const struct obstacle *obstacle, const struct meeting *meeting);

/* Whether a name in that clause is the job's. One that neither ad has is taken for the other's. */
bool obstacle_reads_job(const struct obstacle *obstacle, const struct meeting *meeting,
                        struct classad_reference reference);

/* Evaluates the attribute in the slot's ad. */
struct classad_value meeting_slot_value(const struct meeting *meeting,
                                        const struct classad_string *name);

/* For a clause of the job's such as `Mips > 5000`, with one literal and one name of the slot's,
 * those two. False for any other. */
bool obstacle_is_comparison(const struct obstacle *obstacle, const struct meeting *meeting,
                            const struct classad_string **name,
                            const struct classad_expr **literal);

/* Whether it is one of the clauses that quarantine.h adds. */
bool obstacle_is_quarantine(const struct obstacle *obstacle, const struct meeting *meeting);
