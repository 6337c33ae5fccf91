/* census.h: what keeps a job off each of many machines, and the few things worth saying of that. */
#pragma once

#include "negotiator/core/toll.h"
#include "negotiator/core/why/answer.h"
#include "negotiator/core/why/obstacles.h"

/* Of a machine with several slots, the one that comes nearest to taking the job. */
struct outlook {
    struct slot *slot;
    GArray *obstacles;
    double effort; /* their sum */
};

struct census {
    struct farm *farm;
    const struct classad *job;
    const struct classad_rows *rows;
    enum slot_view view;
    int64_t now_ms;
    GArray *outlooks;   /* the least effort first */
    uint64_t last_step; /* see census_is_spent() */
    int64_t machines;   /* more than there are outlooks, if those are a sample */
};

/* The result borrows from its arguments. */
struct census *census_take(struct farm *farm, const struct classad *job,
                           const struct classad_rows *rows, enum slot_view view, int64_t now_ms);
void census_destroy(struct census *census);
DEFINE_OWNED(census, census_destroy)

static inline const struct outlook *census_outlook(const struct census *census, size_t index)
{
    return &g_array_index(census->outlooks, struct outlook, index);
}

/* A job's expressions may be costly, so each loop that evaluates them ends once this is true.
 * Taking the census leaves half of its allowance. */
static inline bool census_is_spent(const struct census *census)
{
    return census->farm->toll->effort->steps > census->last_step;
}

/* For a census that would be taken now. */
uint64_t census_last_step(const struct farm *farm);

struct meeting census_meeting(const struct census *census, const struct outlook *outlook);

/* The slot's Machine, and how many different ones those rows have. */
const char *slot_host(const struct slot *slot);
int64_t count_hosts(const struct farm *farm, const struct classad_rows *rows);

/* The fewest obstacles that between them account for every machine, as far as `most` go; but all
 * of those that each machine has. They are borrowed from the outlooks. */
GPtrArray *census_chief_obstacles(const struct census *census, size_t most);

/* The outlook's obstacle that is the same as `obstacle`, or NULL. */
const struct obstacle *census_find(const struct census *census, const struct outlook *outlook,
                                   const struct obstacle *obstacle);
