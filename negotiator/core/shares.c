#include "negotiator/core/shares.h"

#include <math.h>

#include "negotiator/core/gangs/gang.h"
#include "negotiator/core/toll.h"
#include "negotiator/core/vessels.h"

/* These bound the searches for homes. A class that is left out is taken to have one. */
enum {
    HOME_SEARCH_LIMIT = 1024,
    HOMES_KEEP_MS = 60 * MS_PER_S,
};

bool lane_is_hopeless(const struct share_sources *sources, const struct lane *lane)
{
    struct debt *debt = lane_debt(lane);
    return lane->class->homeless || lane->is_aloof ||
           (debt ? debt_allowance(sources->debts, debt) == LIMIT_FORBIDS
                 : !concurrency_allows(sources->debts->concurrency, lane->class->limits));
}

static void allocate(const struct share_sources *sources, int64_t now_ms)
{
    for (size_t i = 0; i < sources->groups->all->len; i++)
        ((struct group *)sources->groups->all->pdata[i])->unusable = 0;
    struct toll *toll = sources->debts->farm->toll;
    int searches = 0;
    for (const GList *link = waiting_lanes(sources->waiting)->head; link; link = link->next) {
        const struct lane *lane = link->data;
        struct job_class *class = lane->class;
        bool stale = class->homes_version == 0 || class->homes_ms + HOMES_KEEP_MS <= now_ms;
        if (stale && !submitter_is_benched(lane->submitter, now_ms) &&
            searches++ < HOME_SEARCH_LIMIT) {
            struct classad_effort before = *toll->effort;
            classes_homes(sources->classes, class, now_ms);
            toll_charge(toll, heap_first(&lane->jobs), &before, now_ms);
        }
        if (lane_is_hopeless(sources, lane))
            lane->submitter->group->unusable += class->weight * lane->jobs.count;
    }
    groups_allocate(sources->groups, sources->debts->farm->weight.weight);
}

static double demand_of(const struct share_sources *sources, const struct submitter *submitter)
{
    double demand = submitter->usage.weight;
    for (const GList *link = submitter->all_lanes.head; link; link = link->next) {
        const struct lane *lane = link->data;
        demand += lane_is_hopeless(sources, lane) ? 0 : lane->class->weight * lane->jobs.count;
    }
    return demand;
}

/* Those with jobs running or waiting. */
static GPtrArray *members_of(const struct group *group)
{
    GPtrArray *members = g_ptr_array_copy(group->submitters, NULL, NULL);
    for (const GList *link = group->running.head; link; link = link->next)
        if (((struct submitter *)link->data)->all_lanes.length == 0)
            g_ptr_array_add(members, link->data);
    return members;
}

static void share_out(const struct share_sources *sources, const struct group *group,
                      int64_t now_ms)
{
    g_autoptr(GPtrArray) members = members_of(group);
    struct vessel *vessels = g_new(struct vessel, members->len);
    for (guint i = 0; i < members->len; i++) {
        struct submitter *member = members->pdata[i];
        double priority = accounts_effective_priority(sources->turns->accounts, member, now_ms);
        vessels[i] = (struct vessel){1 / priority, demand_of(sources, member), 0};
    }
    vessels_pour(vessels, members->len, group->allocation);
    for (guint i = 0; i < members->len; i++)
        ((struct submitter *)members->pdata[i])->share = vessels[i].filled;

    /* Where use is inverse to factor times use, it is inverse to the factor's root. */
    for (guint i = 0; i < members->len; i++) {
        const struct submitter *member = members->pdata[i];
        vessels[i] = (struct vessel){1 / sqrt(member->principal->factor), vessels[i].demand, 0};
    }
    vessels_pour(vessels, members->len, group->allocation);
    for (guint i = 0; i < members->len; i++)
        ((struct submitter *)members->pdata[i])->lasting_share = vessels[i].filled;
    g_free(vessels);
}

void shares_find(const struct share_sources *sources, int64_t now_ms)
{
    allocate(sources, now_ms);
    for (size_t i = 0; i < sources->groups->all->len; i++)
        share_out(sources, sources->groups->all->pdata[i], now_ms);
}

bool submitter_runs_one_as_large(const struct submitter *submitter, const struct shape *shape)
{
    for (const GList *link = submitter->claims.tail; link; link = link->prev)
        if (claim_covers(link->data, shape))
            return true;
    return false;
}

bool lane_exceeds_share(const struct lane *lane)
{
    return lane->class->weight > lane->submitter->share + WEIGHT_TOLERANCE;
}

bool submitter_is_in_pool(const struct submitter *submitter)
{
    const struct lane *first = submitter_first_lane(submitter);
    return !first->class->homeless && lane_exceeds_share(first);
}

double group_pooled_share(const struct group *group, const struct shape *least)
{
    double pooled = 0;
    for (guint i = 0; i < group->submitters->len; i++) {
        const struct submitter *submitter = group->submitters->pdata[i];
        if (!submitter_is_in_pool(submitter))
            continue;
        const struct lane *first = submitter_first_lane(submitter);
        pooled += submitter->share;
        pooled -= submitter_runs_one_as_large(submitter, least ? least : &first->class->shape)
                      ? submitter->usage.weight
                      : 0;
    }
    return pooled;
}

bool submitter_has_saved(const struct submitter *submitter)
{
    return submitter->principal->real_priority <= submitter->share + BEST_REAL_PRIORITY;
}

bool pooled_share_affords(double pooled, const struct lane *lane)
{
    return pooled + WEIGHT_TOLERANCE >= lane->class->weight ||
           (pooled > WEIGHT_TOLERANCE && (submitter_has_saved(lane->submitter) || lane_debt(lane)));
}
