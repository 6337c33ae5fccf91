#include "negotiator/core/turns.h"

#include <math.h>

#include "classad/eval.h"

struct contender {
    struct submitter *submitter;
    double standing; /* less is better */
};

/* Not by job priority, which a submitter sets and which orders only that submitter's own jobs. */
static bool has_older_job(const struct submitter *a, const struct submitter *b)
{
    const struct job *of_a = heap_first(&submitter_first_lane(a)->jobs);
    const struct job *of_b = heap_first(&submitter_first_lane(b)->jobs);
    return job_id_compare(of_a->id, of_b->id) < 0;
}

/* Serving whoever has the least of this keeps each one's use in inverse proportion to its effective
 * priority. The added unit lets priority decide between those who have nothing running. */
static double submitter_standing(const struct turns *turns, struct submitter *submitter,
                                 int64_t now_ms)
{
    return (submitter->usage.weight + 1) *
           accounts_effective_priority(turns->accounts, submitter, now_ms);
}

static void consider_submitters(const struct turns *turns, const struct group *group,
                                int64_t now_ms, struct contender *best)
{
    for (size_t i = 0; i < group->submitters->len; i++) {
        struct submitter *submitter = group->submitters->pdata[i];
        double standing = submitter_standing(turns, submitter, now_ms);
        if (!best->submitter || standing < best->standing ||
            (standing == best->standing && has_older_job(submitter, best->submitter)))
            *best = (struct contender){submitter, standing};
    }
}

static struct turn turn_of(struct contender contender, double allowance)
{
    return (struct turn){contender.submitter ? submitter_first_lane(contender.submitter) : NULL,
                         allowance};
}

static bool regroups_wait(const struct groups *groups)
{
    for (size_t i = 0; i < groups->all->len; i++) {
        const struct group *group = groups->all->pdata[i];
        if (group->settings->autoregroup && group->idle.count > 0)
            return true;
    }
    return false;
}

static struct turn regrouped_turn(const struct turns *turns, int64_t now_ms)
{
    struct contender best = {0};
    for (size_t i = 0; i < turns->groups->all->len; i++) {
        const struct group *group = turns->groups->all->pdata[i];
        if (group->settings->autoregroup || !group->parent)
            consider_submitters(turns, group, now_ms, &best);
    }
    return turn_of(best, INFINITY);
}

static double ratio(double usage, double share)
{
    return share > 0 ? usage / share : INFINITY;
}

/* A group for which GROUP_SORT_EXPR gives no number goes last. */
static double sort_key(const struct turns *turns, const struct group *group, int64_t now_ms)
{
    struct classad *ad = turns->group_ad;
    classad_set_string(ad, "AccountingGroup", group->settings->name);
    classad_set_real(ad, "GroupQuota", group->quota);
    classad_set_real(ad, "GroupResourcesInUse", group->usage.weight);
    classad_set_real(ad, "GroupResourcesAllocated", group->allocation);
    struct classad_env env = {.my = ad, .now_s = whole_seconds(now_ms)};
    double key = classad_number_or(classad_eval(turns->group_sort, env), INFINITY);
    return isnan(key) ? INFINITY : key;
}

static struct standing standing_of(const struct turns *turns, const struct group *group,
                                   enum phase phase, int64_t now_ms)
{
    double usage = group->usage.weight;
    if (phase >= PHASE_LEFTOVERS)
        return (struct standing){.keys = {ratio(usage, group->allocation), usage}};
    double first = turns->group_sort ? sort_key(turns, group, now_ms) : !group->parent;
    return (struct standing){
        .keys = {first, ratio(usage, group->quota), ratio(usage, group->allocation)}};
}

struct standing turns_standing(const struct turns *turns, const struct lane *lane, int64_t now_ms)
{
    struct standing standing = standing_of(turns, lane->submitter->group, PHASE_DEBTS, now_ms);
    standing.keys[3] = submitter_standing(turns, lane->submitter, now_ms);
    standing.lane = lane;
    return standing;
}

bool standing_before(const struct standing *a, const struct standing *b)
{
    for (size_t i = 0; i < G_N_ELEMENTS(a->keys); i++)
        if (a->keys[i] != b->keys[i])
            return a->keys[i] < b->keys[i];
    return a->lane && lane_before(a->lane, b->lane);
}

static double allowance_of(const struct turns *turns, const struct group *group, enum phase phase)
{
    if (phase >= PHASE_LEFTOVERS)
        return group_headroom(group);
    if (!group->parent && regroups_wait(turns->groups))
        return -1;
    return fmin(group_headroom(group), group->allocation - group->usage.weight);
}

/* A group with no allowance at all has a turn only if its jobs may be free of charge. */
static bool may_have_turn(const struct group *group, double allowance)
{
    if (allowance > WEIGHT_TOLERANCE)
        return true;
    for (size_t i = 0; allowance > -WEIGHT_TOLERANCE && i < group->submitters->len; i++)
        if (submitter_first_lane(group->submitters->pdata[i])->class->weight == 0)
            return true;
    return false;
}

static bool wants_turn(const struct turns *turns, const struct group *group, enum phase phase)
{
    return group->submitters->len > 0 && may_have_turn(group, allowance_of(turns, group, phase));
}

static const struct group *next_group(const struct turns *turns, enum phase phase, int64_t now_ms)
{
    const struct group *best = NULL;
    struct standing best_standing = {0};
    for (size_t i = 0; i < turns->groups->all->len; i++) {
        const struct group *group = turns->groups->all->pdata[i];
        if (!wants_turn(turns, group, phase))
            continue;
        struct standing standing = standing_of(turns, group, phase, now_ms);
        if (!best || standing_before(&standing, &best_standing)) {
            best = group;
            best_standing = standing;
        }
    }
    return best;
}

struct turn turns_next(struct turns *turns, enum phase phase, int64_t now_ms)
{
    if (phase == PHASE_REGROUP)
        return regroups_wait(turns->groups) ? regrouped_turn(turns, now_ms) : (struct turn){0};

    bool goes_on = turns->in_one_go && phase == PHASE_ALLOCATIONS && turns->served &&
                   wants_turn(turns, turns->served, phase);
    if (!goes_on)
        turns->served = next_group(turns, phase, now_ms);
    if (!turns->served)
        return (struct turn){0};
    struct contender contender = {0};
    consider_submitters(turns, turns->served, now_ms, &contender);
    return turn_of(contender, allowance_of(turns, turns->served, phase));
}
