#include "negotiator/core/arrears.h"

#include <math.h>

#include "negotiator/core/vessels.h"

/* These bound the work of a review, and of a job's end. */
enum {
    HOME_SEARCH_LIMIT = 1024,
    HOMES_KEEP_MS = 60 * MS_PER_S,
    LANE_LIMIT = 256,
    HEIR_LIMIT = 64,
};

static bool is_hopeless(const struct arrears_sources *sources, const struct lane *lane)
{
    struct debt *debt = lane_debt(lane);
    return lane->class->homeless ||
           (debt ? debt_allowance(sources->debts, debt) == LIMIT_FORBIDS
                 : !concurrency_allows(sources->debts->concurrency, lane->class->limits));
}

static void allocate(const struct arrears_sources *sources, int64_t now_ms)
{
    for (size_t i = 0; i < sources->groups->all->len; i++)
        ((struct group *)sources->groups->all->pdata[i])->unusable = 0;
    int searches = 0;
    for (const GList *link = waiting_lanes(sources->waiting)->head; link; link = link->next) {
        const struct lane *lane = link->data;
        struct job_class *class = lane->class;
        bool stale = class->homes_version == 0 || class->homes_ms + HOMES_KEEP_MS <= now_ms;
        if (stale && searches++ < HOME_SEARCH_LIMIT)
            classes_homes(sources->classes, class, now_ms);
        if (is_hopeless(sources, lane))
            lane->submitter->group->unusable += class->weight * lane->jobs.count;
    }
    groups_allocate(sources->groups, sources->debts->farm->weight.weight);
}

static double demand_of(const struct arrears_sources *sources, const struct submitter *submitter)
{
    double demand = submitter->usage.weight;
    for (const GList *link = submitter->all_lanes.head; link; link = link->next) {
        const struct lane *lane = link->data;
        demand += is_hopeless(sources, lane) ? 0 : lane->class->weight * lane->jobs.count;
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

static void share_out(const struct arrears_sources *sources, const struct group *group,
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
    g_free(vessels);
}

/* A submitter's share, as its lanes draw on it in their order. */
struct purse {
    const struct submitter *submitter;
    double credit;          /* below zero once the overtakers' weight is being drawn on */
    GPtrArray *overtakers;  /* running jobs that come after the lane's first */
    double overtaken;       /* their weight */
    const struct job *last; /* of them */
};

static void keep_overtakers(struct purse *purse, const struct lane *lane)
{
    guint kept = 0;
    purse->overtaken = 0;
    for (guint i = 0; i < purse->overtakers->len; i++) {
        struct claim *claim = purse->overtakers->pdata[i];
        if (!job_before(heap_first(&lane->jobs), claim->job))
            continue;
        purse->overtakers->pdata[kept++] = claim;
        purse->overtaken += claim->weight;
        if (!purse->last || job_before(purse->last, claim->job))
            purse->last = claim->job;
    }
    g_ptr_array_set_size(purse->overtakers, (int)kept);
}

static int64_t jobs_for(double weight, const struct lane *lane)
{
    double jobs = floor((weight + WEIGHT_TOLERANCE) / lane->class->weight);
    return weight < -WEIGHT_TOLERANCE ? 0 : (int64_t)fmin(jobs, lane->jobs.count);
}

static bool runs_one_as_large(const struct submitter *submitter, const struct shape *shape)
{
    for (const GList *link = submitter->claims.tail; link; link = link->prev)
        if (resources_fit(&shape->per_node, &((const struct claim *)link->data)->portion))
            return true;
    return false;
}

static bool deserves_one(const struct submitter *submitter, const struct lane *lane)
{
    double weight = lane->class->weight;
    bool under_way = lane_debt(lane) != NULL;
    bool affordable = weight <= submitter->share + WEIGHT_TOLERANCE || under_way ||
                      submitter->principal->real_priority <= submitter->share + BEST_REAL_PRIORITY;
    return submitter->share > 0 && affordable &&
           (under_way || submitter->usage.weight < submitter->share + weight) &&
           weight <= group_ceiling(submitter->group) + WEIGHT_TOLERANCE &&
           !runs_one_as_large(submitter, &lane->class->shape);
}

static struct arrear draw(struct purse *purse, struct lane *lane, bool is_first)
{
    struct arrear arrear = {.lane = lane, .short_of = jobs_for(purse->credit, lane)};
    keep_overtakers(purse, lane);
    bool overtaken = purse->overtakers->len > 0;
    size_t covered = overtaken ? jobs_for(purse->credit + purse->overtaken, lane) : 0;
    arrear.owed = (int64_t)heap_count_before(&lane->jobs, purse->last, covered);
    arrear.owed = MAX(arrear.owed, arrear.short_of);
    if (arrear.owed == 0 && (is_first || overtaken) && deserves_one(purse->submitter, lane))
        arrear.owed = 1;
    purse->credit -= (double)arrear.owed * lane->class->weight;
    return arrear;
}

static int compare_lanes(gconstpointer a, gconstpointer b)
{
    return lane_before(*(void *const *)a, *(void *const *)b) ? -1 : 1;
}

static void add_arrears(const struct arrears_sources *sources, const struct submitter *submitter,
                        int64_t now_ms, GArray *arrears)
{
    g_autoptr(GPtrArray) lanes = g_ptr_array_new();
    for (const GList *link = submitter->all_lanes.head; link; link = link->next)
        if (!is_hopeless(sources, link->data))
            g_ptr_array_add(lanes, link->data);
    g_ptr_array_sort(lanes, compare_lanes);

    g_autoptr(GPtrArray) claims = g_ptr_array_sized_new(submitter->claims.length);
    for (const GList *link = submitter->claims.head; link; link = link->next)
        g_ptr_array_add(claims, link->data);
    struct purse purse = {submitter, submitter->share - submitter->usage.weight,
                          .overtakers = claims};
    for (guint i = 0; i < MIN(lanes->len, LANE_LIMIT); i++) {
        struct arrear arrear = draw(&purse, lanes->pdata[i], i == 0);
        arrear.standing = turns_standing(sources->turns, arrear.lane, now_ms);
        g_array_append_val(arrears, arrear);
    }
}

static int compare_arrears(gconstpointer left, gconstpointer right)
{
    const struct arrear *a = left, *b = right;
    return standing_before(&a->standing, &b->standing) ? -1 : 1;
}

GArray *arrears_find(const struct arrears_sources *sources, int64_t now_ms)
{
    allocate(sources, now_ms);
    GArray *arrears = g_array_new(false, false, sizeof(struct arrear));
    for (size_t i = 0; i < sources->groups->all->len; i++) {
        const struct group *group = sources->groups->all->pdata[i];
        share_out(sources, group, now_ms);
        for (guint j = 0; j < group->submitters->len; j++)
            add_arrears(sources, group->submitters->pdata[j], now_ms, arrears);
    }
    g_array_sort(arrears, compare_arrears);
    return arrears;
}

static bool could_inherit(const struct lane *lane, const struct claim *claim)
{
    const struct resources *wanted = &lane->class->shape.per_node;
    return wanted->amount[RESOURCE_CPUS] == claim->portion.amount[RESOURCE_CPUS] &&
           !lane->class->homeless && resources_fit(wanted, &claim->portion);
}

/* An heir may go ahead of its submitter's smaller jobs, but only once, and not of a higher
 * priority. */
static struct lane *find_heir(const struct claim *claim)
{
    struct lane *first = NULL, *heir = NULL;
    const GList *link = claim->submitter->all_lanes.head;
    for (int i = 0; link && i < HEIR_LIMIT; link = link->next, i++) {
        struct lane *lane = link->data;
        if (!lane->class->homeless && (!first || lane_before(lane, first)))
            first = lane;
        if (could_inherit(lane, claim) && (!heir || lane_before(lane, heir)))
            heir = lane;
    }
    if (!heir || heir == first)
        return heir;
    const struct job *ahead = heap_first(&first->jobs), *next = heap_first(&heir->jobs);
    return ahead->priority == next->priority && !job_before(ahead, claim->job) ? heir : NULL;
}

void arrears_job_ended(struct debts *debts, const struct claim *claim)
{
    if (!debts->gathering || claim->portion.amount[RESOURCE_CPUS] == 1 || claim->borrowed)
        return;
    struct lane *heir = find_heir(claim);
    const struct submitter *submitter = claim->submitter;
    if (heir &&
        (lane_debt(heir) || submitter->usage.weight + heir->class->weight / 2 <= submitter->share))
        debts_open(debts, heir)->owed++;
}
