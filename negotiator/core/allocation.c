/* allocation.c: from quotas and demand to what each group may run.
 *
 * Demand goes up the tree, cut off at each cap. The pool then goes down it: a group divides what it
 * gets among its own jobs and its children like water among vessels whose widths are their quotas
 * and whose heights are their demands. With 100 cores:
 *
 *     group  quota  demand  gets
 *     a      50     10      10     all that it wants
 *     b      30     500     54     the other 90, as 30 to 20
 *     c      20     500     36
 *
 * So everyone gets the smaller of quota and demand, surplus stays as near as it can to where it
 * arose, and quotas that promise more than there is shrink alike. Groups without a quota share
 * equally what the others leave. What a group's own jobs get is poured once more, among their
 * shapes. */
#include <math.h>

#include "negotiator/core/apportion.h"
#include "negotiator/core/groups.h"
#include "negotiator/core/vessels.h"

/* What a child's quota, as it is written, is multiplied by to give slot weight. */
struct scales {
    double fixed;
    double fraction;
};

static struct scales scales_below(const struct group *group, double quota, bool oversubscribe)
{
    double fixed = 0, fractions = 0;
    for (size_t i = 0; i < group->children->len; i++) {
        const struct group_settings *child = ((struct group *)group->children->pdata[i])->settings;
        *(child->dynamic ? &fractions : &fixed) += child->quota;
    }
    bool may_overpromise = oversubscribe && quota > 0; /* one with nothing hands nothing down */
    double fixed_scale = may_overpromise || fixed <= quota ? 1 : quota / fixed;
    return (struct scales){fixed_scale, fmax(quota - fixed * fixed_scale, 0) / fmax(fractions, 1)};
}

/* A quota that does not follow demand is its own least and most. */
static struct allotment allotment_of(const struct group *group, struct scales scales)
{
    const struct group_settings *settings = group->settings;
    double scale = settings->dynamic ? scales.fraction : scales.fixed;
    double quota = settings->quota * scale;
    if (!settings->follows_demand || scale == 0)
        return (struct allotment){quota, quota, quota, 0};
    return (struct allotment){quota, settings->least_quota * scale, settings->most_quota * scale,
                              group->followed_demand};
}

static void set_quotas(struct group *group, double quota, bool oversubscribe)
{
    size_t count = group->children->len;
    struct scales scales = scales_below(group, quota, oversubscribe);
    g_autofree struct allotment *allotments = g_new(struct allotment, count);
    for (size_t i = 0; i < count; i++)
        allotments[i] = allotment_of(group->children->pdata[i], scales);
    apportion(allotments, count);
    double remainder = quota;
    for (size_t i = 0; i < count; i++) {
        set_quotas(group->children->pdata[i], allotments[i].amount, oversubscribe);
        remainder -= allotments[i].amount;
    }
    group->subtree_quota = quota;
    remainder = remainder > WEIGHT_TOLERANCE ? remainder : 0;
    group->quota = oversubscribe && group->parent ? quota : remainder;
    for (size_t i = 0; i < group->shapes->len; i++) {
        struct group *shape = group->shapes->pdata[i];
        shape->subtree_quota = remainder * shape->share->fraction;
        shape->quota = group->quota * shape->share->fraction;
    }
}

static double own_demand(const struct group *group)
{
    double usable = fmax(group->idle.weight - group->unusable, 0);
    if (usable > WEIGHT_TOLERANCE) /* jobs yet to be made are taken to fare as those that wait */
        usable += group->uncut.weight * usable / group->idle.weight;
    double demand = group->usage.weight + usable;
    for (size_t i = 0; i < group->shapes->len; i++)
        demand += ((const struct group *)group->shapes->pdata[i])->subtree_demand;
    return demand;
}

static double gather_demand(struct group *group)
{
    for (size_t i = 0; i < group->shapes->len; i++)
        gather_demand(group->shapes->pdata[i]);
    double demand = own_demand(group);
    for (size_t i = 0; i < group->children->len; i++)
        demand += gather_demand(group->children->pdata[i]);
    group->subtree_demand =
        group->settings->accept_surplus ? demand : fmin(demand, group->subtree_quota);
    return group->subtree_demand;
}

/* By fraction and not by quota, so that shares hold in a group that lives on surplus alone. */
static void allocate_own(struct group *group, double amount)
{
    size_t count = group->shapes->len;
    group->allocation = count ? 0 : amount;
    if (count == 0)
        return;
    struct group **shapes = (struct group **)group->shapes->pdata;
    struct vessel *vessels = g_new(struct vessel, count);
    for (size_t i = 0; i < count; i++)
        vessels[i] = (struct vessel){shapes[i]->share->fraction, shapes[i]->subtree_demand, 0};
    vessels_pour(vessels, count, amount);
    for (size_t i = 0; i < count; i++)
        shapes[i]->subtree_allocation = shapes[i]->allocation = vessels[i].filled;
    g_free(vessels);
}

static void divide(struct group *group, double amount)
{
    size_t count = group->children->len;
    group->subtree_allocation = amount;
    if (count == 0 || amount == 0) {
        allocate_own(group, amount);
        for (size_t i = 0; i < count; i++)
            divide(group->children->pdata[i], 0);
        return;
    }
    struct vessel *vessels = g_new(struct vessel, count + 1);
    for (size_t i = 0; i < count; i++) {
        const struct group *child = group->children->pdata[i];
        vessels[i] = (struct vessel){child->subtree_quota, child->subtree_demand, 0};
    }
    vessels[count] = (struct vessel){group->quota, own_demand(group), 0};
    vessels_pour(vessels, count + 1, amount);

    allocate_own(group, vessels[count].filled);
    for (size_t i = 0; i < count; i++)
        divide(group->children->pdata[i], vessels[i].filled);
    g_free(vessels);
}

void groups_allocate(struct groups *groups, double pool_weight)
{
    struct group *root = groups_root(groups);
    if (pool_weight != groups->pool_weight)
        set_quotas(root, pool_weight, groups->oversubscribe);
    groups->pool_weight = pool_weight;
    divide(root, fmin(gather_demand(root), pool_weight));
}

void groups_revise_quotas(struct groups *groups)
{
    if (!isnan(groups->pool_weight))
        set_quotas(groups_root(groups), groups->pool_weight, groups->oversubscribe);
}
