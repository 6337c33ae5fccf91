/* groups.h: the tree of accounting groups: what each uses, wants, and is allocated.
 *
 * Every quantity is slot weight. A group's own figures leave out its subgroups'.
 *
 * A group with shares by shape has a subgroup for each shape, and they hold all of its own jobs.
 * Each has the group's name and settings, but accepts surplus; so whoever takes turns among groups
 * serves shapes too, and treats each as it would the group. */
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

/* How long the latest few hundred jobs have run. */
struct mean_run {
    int64_t ms; /* 0 until one has ended */
    int counted;
};

struct group {
    const struct group_settings *settings; /* those in force */
    char *label;                           /* its name, or "name/shape" */
    int index;                             /* in `all` */
    struct group *parent; /* NULL where the jobs have no group: in the root, and in its shapes */
    GPtrArray *children;  /* without the shapes */
    GPtrArray *shapes;    /* perhaps empty */
    struct group *whole;  /* of which this is a shape; else NULL */
    const struct shape_share *share; /* likewise */
    struct group_settings in_force;  /* a copy that borrows from the configured ones */

    double followed_demand; /* the average by which its quota was set, if that follows demand */
    double subtree_quota;   /* also the cap of a group that refuses surplus */
    double quota;
    struct tally subtree_usage;
    struct tally
        subtree_promised; /* to jobs for which room is being made; it counts against caps */
    struct tally usage;
    struct tally idle;
    struct tally uncut; /* the jobs that its tasks have yet to make */
    double unusable;    /* the part of `idle` for which this pass found no place */
    double subtree_demand;
    double subtree_allocation;
    double allocation;
    double excess,
        surplus; /* preemption.c's: use beyond the allocation; and beyond that or the quota */

    GPtrArray *submitters; /* those with an idle job that still has a chance in this round */
    GQueue running;        /* those with a claim */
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

/* The next one towards the root, even from one of the root's shapes. */
static inline struct group *group_above(const struct group *group)
{
    return group->whole ? group->whole : group->parent;
}

/* In any letter case. NULL unless GROUP_NAMES has it. */
struct group *groups_named(const struct groups *groups, const char *name);

/* For "group.subgroup.user", the deepest group of those that is defined; else the root. */
struct group *groups_find(const struct groups *groups, const char *submitter);

/* Which of the group's `shapes` the job belongs in. There must be some. */
size_t group_shape_of(const struct group *group, const struct classad *job, int64_t now_ms);

/* `count` is 1 when a claim begins and -1 when it ends. */
void group_charge(struct group *group, double weight, int count);

/* What the group can add before it, or a group above it, passes a cap. May be INFINITY. */
double group_headroom(const struct group *group);

/* The nearest of those groups that cannot add `weight`; NULL if all can. */
const struct group *group_that_forbids(const struct group *group, double weight);

/* The lowest of those caps. */
double group_ceiling(const struct group *group);

/* `count` more jobs, or fewer, of that weight each. */
void group_promise(struct group *group, double weight, int count);

/* Whether anything is promised against any of those caps. */
bool group_has_promises(const struct group *group);

/* In allocation.c: sets every quota for a pool of that size, and shares it out by demand. */
void groups_allocate(struct groups *groups, double pool_weight);

/* Sets the quotas again for the same pool, after a change to settings or followed demand. */
void groups_revise_quotas(struct groups *groups);
