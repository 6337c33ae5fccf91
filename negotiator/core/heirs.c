#include "negotiator/core/heirs.h"

#include "negotiator/core/gangs/gang.h"

/* Of one submitter's lanes, so many are looked at. */
enum {
    LANE_LIMIT = 64
};

static bool could_inherit(const struct lane *lane, const struct claim *claim)
{
    const struct resources *wanted = &lane->class->shape.per_node;
    return lane->class->shape.nodes == claim_node_count(claim) &&
           wanted->amount[RESOURCE_CPUS] == claim->portion->amount[RESOURCE_CPUS] &&
           !lane->class->homeless && !lane->is_aloof && resources_fit(wanted, claim->portion);
}

/* An heir may go ahead of its submitter's smaller jobs, but only once, and not of a higher
 * priority. */
static struct lane *find_own_heir(const struct claim *claim)
{
    struct lane *first = NULL, *heir = NULL;
    const GList *link = claim->submitter->all_lanes.head;
    for (int i = 0; link && i < LANE_LIMIT; link = link->next, i++) {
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

static bool share_covers(const struct lane *lane)
{
    return lane->submitter->usage.weight + lane->class->weight / 2 <= lane->submitter->share;
}

/* Whether the pooled share owes a turn to a smaller job first, which cannot be an heir. */
static bool is_out_of_turn(const struct turns *turns, const struct standing *heir,
                           const struct claim *claim, int64_t now_ms)
{
    if (!lane_exceeds_share(heir->lane) || submitter_has_saved(heir->lane->submitter))
        return false;
    const GPtrArray *submitters = claim->submitter->group->submitters;
    for (guint i = 0; i < submitters->len; i++) {
        const struct lane *first = submitter_first_lane(submitters->pdata[i]);
        if (!submitter_is_in_pool(first->submitter) || first->submitter->usage.count > 0 ||
            !claim_covers(claim, &first->class->shape))
            continue;
        struct standing standing = turns_standing(turns, first, now_ms);
        if (standing_before(&standing, heir))
            return true;
    }
    return false;
}

static struct lane *find_heir_in_group(const struct turns *turns, const struct claim *claim,
                                       int64_t now_ms)
{
    const struct group *group = claim->submitter->group;
    double pool = group_pooled_share(group, NULL);
    struct standing best = {0};
    for (guint i = 0; i < group->submitters->len; i++) {
        const struct lane *first = submitter_first_lane(group->submitters->pdata[i]);
        if (!could_inherit(first, claim) ||
            !(lane_exceeds_share(first) ? pooled_share_affords(pool, first) : share_covers(first)))
            continue;
        struct standing standing = turns_standing(turns, first, now_ms);
        if (!best.lane || standing_before(&standing, &best))
            best = standing;
    }
    return best.lane && !is_out_of_turn(turns, &best, claim, now_ms) ? (struct lane *)best.lane
                                                                     : NULL;
}

static struct lane *find_heir(const struct turns *turns, const struct claim *claim, int64_t now_ms)
{
    struct lane *heir = find_own_heir(claim);
    if (heir && !lane_exceeds_share(heir) && (lane_debt(heir) || share_covers(heir)))
        return heir;
    const struct group *group = claim->submitter->group;
    bool group_is_short = group->usage.weight + WEIGHT_TOLERANCE < group->allocation;
    return group_is_short ? find_heir_in_group(turns, claim, now_ms) : NULL;
}

void heirs_bequeath(struct debts *debts, const struct turns *turns, const struct claim *claim,
                    int64_t now_ms)
{
    bool is_gathered =
        claim->member || (debts->gathering && claim->portion->amount[RESOURCE_CPUS] > 1);
    if (!is_gathered || claim->borrowed)
        return;
    struct lane *heir = find_heir(turns, claim, now_ms);
    if (heir)
        debts_open(debts, heir)->owed++;
}
