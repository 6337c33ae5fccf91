/* groups.h: the tree of accounting groups: what each uses, wants, and is allocated.
 *
 * Every quantity is slot weight. A group's own figures leave out its subgroups'. */
#pragma once

#include "common/config/settings.h"

/* Weights are fractions, and sums of them drift. */
#define WEIGHT_TOLERANCE 1e-6

/* A sum that is exactly zero again when all that was added has been taken away. */
struct tally {
    double weight;
    int64_t count;
};

static inline void tally_change(struct tally *tally, double weight, int count)
{
    tally->count += count;
    tally->weight = tally->count ? tally->weight + weight * count : 0;
}

struct group {
    const struct group_settings *settings;
    int index;            /* in `all` */
    struct group *parent; /* NULL for the root, which holds the jobs without a group */
    GPtrArray *children;

    double subtree_quota; /* also the cap of a group that refuses surplus */
    double quota;
    struct tally subtree_usage;
    struct tally usage;
    struct tally idle;
    double unusable; /* the part of `idle` for which this pass found no place */
    double subtree_demand;
    double allocation;

    GPtrArray *submitters; /* those with an idle job that still has a chance in this round */
    int64_t matches;       /* ever */
};

struct groups {
    GPtrArray *all; /* the root first, and parents before their children */
    GHashTable *by_name;
    bool oversubscribe;
    double pool_weight;
};

struct groups *groups_create(const struct negotiator_settings *settings);
void groups_destroy(struct groups *groups);

static inline struct group *groups_root(const struct groups *groups)
{
    return groups->all->pdata[0];
}

/* For "group.subgroup.user", the deepest group of those that is defined; else the root. */
struct group *groups_find(const struct groups *groups, const char *submitter);

/* `count` is 1 when a claim begins and -1 when it ends. */
void group_charge(struct group *group, double weight, int count);

/* What the group can add before it, or a group above it, passes a cap. May be INFINITY. */
double group_headroom(const struct group *group);

/* In allocation.c: sets every quota for a pool of that size, and shares it out by demand. */
void groups_allocate(struct groups *groups, double pool_weight);
