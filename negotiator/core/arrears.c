#include "negotiator/core/arrears.h"

#include <math.h>

#include "negotiator/core/gangs/gang.h"

/* Of one submitter's, so many are looked at. */
enum {
    LANE_LIMIT = 256
};

/* A submitter's share, as its lanes draw on it in their order. */
struct purse {
    const struct submitter *submitter;
    double credit;          /* below zero once the overtakers' weight is being drawn on */
    GPtrArray *overtakers;  /* running jobs that come after the lane's first */
    double overtaken;       /* their weight */
    const struct job *last; /* of them */
    bool has_pooled;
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

static bool deserves_one(const struct lane *lane)
{
    const struct submitter *submitter = lane->submitter;
    double weight = lane->class->weight;
    return submitter->share > 0 &&
           (lane_debt(lane) || submitter->usage.weight < submitter->share + weight) &&
           weight <= group_ceiling(submitter->group) + WEIGHT_TOLERANCE &&
           !submitter_runs_one_as_large(submitter, &lane->class->shape);
}

static struct arrear draw(struct purse *purse, struct lane *lane, bool is_first)
{
    const struct submitter *submitter = purse->submitter;
    double fleeting = fmax(submitter->share - submitter->lasting_share, 0);
    struct arrear arrear = {
        .lane = lane,
        .short_of = jobs_for(purse->credit, lane),
        .lastingly_short_of = jobs_for(purse->credit - fleeting, lane),
        .is_first = is_first,
    };
    keep_overtakers(purse, lane);
    bool overtaken = purse->overtakers->len > 0;
    size_t covered = overtaken ? jobs_for(purse->credit + purse->overtaken, lane) : 0;
    arrear.owed = (int64_t)heap_count_before(&lane->jobs, purse->last, covered);
    arrear.owed = MAX(arrear.owed, arrear.short_of);
    if (arrear.owed == 0 && (is_first || overtaken) && deserves_one(lane)) {
        arrear.needs_pool = lane_exceeds_share(lane) && !purse->has_pooled;
        purse->has_pooled |= arrear.needs_pool;
        arrear.owed = !lane_exceeds_share(lane);
    }
    purse->credit -= (double)arrear.owed * lane->class->weight;
    return arrear;
}

static int compare_lanes(gconstpointer a, gconstpointer b)
{
    return lane_before(*(void *const *)a, *(void *const *)b) ? -1 : 1;
}

static int64_t oldest_queued_s(const GPtrArray *lanes)
{
    int64_t oldest_s = NEVER;
    for (guint i = 0; i < lanes->len; i++) {
        const struct job *first = heap_first(&((const struct lane *)lanes->pdata[i])->jobs);
        oldest_s = MIN(oldest_s, first->queued_s);
    }
    return oldest_s;
}

/* No earlier claim can have overtaken a job that was queued then. */
static GPtrArray *started_since(const struct submitter *submitter, int64_t since_s)
{
    GPtrArray *claims = g_ptr_array_new();
    for (const GList *link = submitter->claims.tail;
         link && whole_seconds(claim_at(link)->since_ms) >= since_s; link = link->prev)
        g_ptr_array_add(claims, link->data);
    return claims;
}

static void add_arrears(const struct share_sources *sources, struct submitter *submitter,
                        int64_t now_ms, GArray *arrears)
{
    g_autoptr(GPtrArray) lanes = g_ptr_array_new();
    for (const GList *link = submitter->all_lanes.head; link; link = link->next)
        if (!lane_is_hopeless(sources, link->data))
            g_ptr_array_add(lanes, link->data);
    if (lanes->len == 0)
        return;
    g_ptr_array_sort(lanes, compare_lanes);

    const struct lane *first = lanes->pdata[0];
    bool is_overtaken = submitter_runs_later_job(submitter, heap_first(&first->jobs));
    g_autoptr(GPtrArray) claims =
        is_overtaken ? started_since(submitter, oldest_queued_s(lanes)) : g_ptr_array_new();
    struct purse purse = {submitter, submitter->share - submitter->usage.weight,
                          .overtakers = claims};
    for (guint i = 0; i < MIN(lanes->len, LANE_LIMIT); i++) {
        struct arrear arrear = draw(&purse, lanes->pdata[i], i == 0);
        arrear.standing = turns_standing(sources->turns, arrear.lane, now_ms);
        g_array_append_val(arrears, arrear);
    }
}

/* Smaller jobs can spend the whole pool for ever, as each that ends makes room only for another. So
 * one larger job may overdraw it. */
static void overdraw_pool(const struct group *group, struct arrear *arrears, guint count)
{
    struct resources refused = {0};
    for (int under_way = true; under_way >= 0; under_way--) {
        for (struct arrear *arrear = arrears; arrear < arrears + count; arrear++) {
            const struct lane *lane = arrear->lane;
            const struct shape *shape = &lane->class->shape;
            if (!arrear->needs_pool || resources_fit(&shape->per_node, &refused) ||
                !(under_way ? lane_debt(lane) != NULL : submitter_has_saved(lane->submitter)))
                continue;
            arrear->owed = group_pooled_share(group, shape) > WEIGHT_TOLERANCE;
            if (arrear->owed)
                return;
            refused = shape->per_node;
        }
    }
}

/* Those for whom room is being gathered already come first. */
static void draw_on_pool(const struct group *group, struct arrear *arrears, guint count)
{
    double pool = group_pooled_share(group, NULL);
    bool afforded_any = false;
    for (int under_way = true; under_way >= 0; under_way--) {
        for (struct arrear *arrear = arrears; arrear < arrears + count; arrear++) {
            const struct lane *lane = arrear->lane;
            if (!arrear->needs_pool || (lane_debt(lane) != NULL) != under_way)
                continue;
            pool += submitter_is_in_pool(lane->submitter) ? 0 : lane->submitter->share;
            arrear->owed = pooled_share_affords(pool, lane);
            pool -= (double)arrear->owed * lane->class->weight;
            afforded_any |= arrear->owed > 0;
        }
    }
    if (!afforded_any)
        overdraw_pool(group, arrears, count);
}

static bool runs_smaller_job(const struct group *group, const struct shape *shape)
{
    for (const GList *each = group->running.head; each; each = each->next) {
        const struct submitter *submitter = each->data;
        for (const GList *link = submitter->claims.tail; link; link = link->prev)
            if (!claim_covers(link->data, shape))
                return true;
    }
    return false;
}

/* What a submitter lacks because its fellows run jobs just as large needs no gathering: it comes
 * whole when those end. To gather it would take the group past its allocation. */
static void keep_within_group(const struct group *group, struct arrear *arrears, guint count)
{
    double credit = group->allocation - group->usage.weight;
    for (struct arrear *arrear = arrears; arrear < arrears + count; arrear++) {
        const struct job_class *class = arrear->lane->class;
        if (arrear->owed == 0 ||
            (class->shape.per_node.amount[RESOURCE_CPUS] == 1 && !class->is_gang))
            continue;
        double jobs = fmax(ceil((credit - WEIGHT_TOLERANCE) / class->weight), 0);
        if (jobs < (double)arrear->owed && !runs_smaller_job(group, &class->shape))
            arrear->owed = (int64_t)jobs;
        credit -= (double)arrear->owed * class->weight;
    }
}

static int compare_arrears(gconstpointer left, gconstpointer right)
{
    const struct arrear *a = left, *b = right;
    return standing_before(&a->standing, &b->standing) ? -1 : 1;
}

GArray *arrears_find(const struct share_sources *sources, int64_t now_ms)
{
    shares_find(sources, now_ms);
    GArray *arrears = g_array_new(false, false, sizeof(struct arrear));
    for (size_t i = 0; i < sources->groups->all->len; i++) {
        const struct group *group = sources->groups->all->pdata[i];
        g_autoptr(GArray) own = g_array_new(false, false, sizeof(struct arrear));
        for (guint j = 0; j < group->submitters->len; j++)
            add_arrears(sources, group->submitters->pdata[j], now_ms, own);
        if (own->len == 0)
            continue;
        g_array_sort(own, compare_arrears);
        draw_on_pool(group, (struct arrear *)own->data, own->len);
        keep_within_group(group, (struct arrear *)own->data, own->len);
        g_array_append_vals(arrears, own->data, own->len);
    }
    g_array_sort(arrears, compare_arrears);
    return arrears;
}
