#include "negotiator/core/hold.h"

#include "negotiator/core/gangs/muster.h"

struct hold *hold_create(struct slot *slot, const struct resources *room)
{
    struct hold *hold = g_new(struct hold, 1);
    *hold = (struct hold){.slot = slot, .in_debt.data = hold, .room = *room, .rooms = 1};
    return slot->hold = hold;
}

void hold_destroy(struct hold *hold, struct farm *farm, struct negotiator_outbox *outbox)
{
    EACH_CLAIM_ON(claim, hold->slot) {
        claim->borrowed = false;
        claim_reprieve(claim, EVICT_RETIRING, outbox);
    }
    hold->slot->hold = NULL;
    farm_keep(farm, hold->slot, &(struct resources){0});
    g_free(hold);
}

static void spare_needless_victims(const struct slot *slot, struct negotiator_outbox *outbox)
{
    struct resources coming = slot_unclaimed(slot);
    EACH_CLAIM_ON(claim, slot)
        if (claim_is_leaving(claim))
            resources_add(&coming, claim->portion);
    EACH_CLAIM_ON(claim, slot) {
        struct resources without = resources_beyond(&coming, claim->portion);
        if (claim->eviction == EVICT_RETIRING && resources_fit(&slot->kept, &without)) {
            claim_reprieve(claim, EVICT_RETIRING, outbox);
            coming = without;
        }
    }
}

/* What is free, with the room of the borrowers that pass the test. */
static struct resources free_without(const struct slot *slot, bool (*goes)(const struct claim *))
{
    struct resources free = slot_unclaimed(slot);
    EACH_CLAIM_ON(claim, slot)
        if (claim->borrowed && (!goes || goes(claim)))
            resources_add(&free, claim->portion);
    return free;
}

static bool is_on_call(const struct claim *claim)
{
    return claim->evictable;
}

bool hold_is_clear(const struct hold *hold)
{
    struct resources in_time = free_without(hold->slot, NULL);
    return resources_fit(&hold->room, &in_time);
}

/* The youngest go first, having the least work to lose. */
void hold_evict_borrowers(const struct hold *hold, struct negotiator_outbox *outbox)
{
    struct resources on_call = free_without(hold->slot, is_on_call);
    if (!resources_fit(&hold->room, &on_call))
        return;
    struct resources coming = free_without(hold->slot, claim_is_leaving);
    for (const GList *link = hold->slot->claims.tail; link; link = link->prev) {
        struct claim *claim = link->data;
        if (!claim->borrowed || !claim->evictable || claim_is_leaving(claim) ||
            !resources_help(claim->portion, &hold->room, &coming))
            continue;
        claim_evict(claim, EVICT_QUICK, "the room that it had borrowed is needed", outbox);
        resources_add(&coming, claim->portion);
    }
}

void hold_update(struct hold *hold, struct farm *farm, struct negotiator_outbox *outbox)
{
    struct resources all = {0}, unclaimed = slot_unclaimed(hold->slot);
    for (int64_t i = 0; i < hold->rooms; i++)
        resources_add(&all, &hold->room);
    farm_keep(farm, hold->slot, &all);
    hold->ready = resources_fit(&hold->room, &unclaimed);
    if (hold->preempts) {
        spare_needless_victims(hold->slot, outbox);
        return;
    }
    hold->obstructed = !hold_is_clear(hold);
    hold_evict_borrowers(hold, outbox);
}

bool hold_lends_to(const struct hold *hold, const struct job_class *class, int64_t now_ms)
{
    int64_t duration_ms = class->shape.duration_ms;
    if (hold->muster && muster_lends_on_trust(hold->muster, class, now_ms))
        return true;
    return hold->obstructed &&
           (class->evictable || (duration_ms > 0 && now_ms + duration_ms <= hold->expected_ms));
}
