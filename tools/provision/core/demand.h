/* demand.h: the jobs that wait, gathered into needs of alike ones. */
#pragma once

#include "common/shape.h"

struct job_need {
    GPtrArray *shapes;   /* ads: the job as it is, and then with each of its Alternatives */
    int64_t count;       /* of jobs that have no place yet */
    int64_t nodes, cpus; /* of the first shape */
};

struct demand {
    GPtrArray *needs; /* in order of arrival, until they are sorted */
    GHashTable *by_ad;
};

struct demand *demand_create(void);
void demand_destroy(struct demand *demand);
DEFINE_OWNED(demand, demand_destroy)

/* Jobs are alike if their ads are equal, so these should have only what matching reads. */
void demand_add(struct demand *demand, const struct classad *job);

/* The largest first, which is the order in which they pack best. */
void demand_sort(struct demand *demand);

/* The attributes of a job that matter to these slots, besides those that they lead to within the
 * job. They are separated by blanks, and there are none if any may matter. The caller frees it. */
char *demand_attributes(const GPtrArray *slots, const struct resource_kinds *kinds);

/* At least 1. */
int64_t demand_nodes_of(const struct classad *shape);
