/* turns.h: whose job is tried next. A turn is one job, so that scarce machines are shared too. */
#pragma once

#include "negotiator/core/waiting.h"

enum phase {
    PHASE_DEBTS, /* the lanes that are owed room, up to the caps; turns_next() has no part in it */
    PHASE_ALLOCATIONS, /* each group up to its allocation */
    PHASE_REGROUP,     /* jobs without a group, and those of GROUP_AUTOREGROUP groups, as one */
    PHASE_LEFTOVERS,   /* beyond the allocations, up to the caps */
    PHASE_LAST_RESORT, /* the same, for jobs that had made way: they strand cores, or stand aloof */
};

struct turns {
    const struct groups *groups;
    const struct accounts *accounts;
    const struct classad_expr *group_sort; /* or NULL */
    bool in_one_go;                        /* a group keeps its turn for as long as it can use it */
    const struct group *served;            /* last, in this round */
    struct classad *group_ad;              /* scratch, to evaluate that in */
};

struct turn {
    struct lane *lane; /* NULL if nobody is left in this phase */
    double allowance;  /* the most weight that its first job may take */
};

struct turn turns_next(struct turns *turns, enum phase phase, int64_t now_ms);

/* Where a lane stands in the order of turns. It holds for as long as no job starts or ends. */
struct standing {
    double keys[4]; /* compared in order; less is better */
    const struct lane *lane;
};

struct standing turns_standing(const struct turns *turns, const struct lane *lane, int64_t now_ms);
bool standing_before(const struct standing *a, const struct standing *b);
