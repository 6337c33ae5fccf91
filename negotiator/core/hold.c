#include "negotiator/core/hold.h"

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

/* The youngest go first, having the least work to lose. */
static void evict_borrowers(const struct hold *hold, struct resources coming,
                            struct negotiator_outbox *outbox)
{
    for (const GList *link = hold->slot->claims.tail; link; link = link->prev) {
        struct claim *claim = link->data;
        if (!claim->borrowed || !claim->evictable || claim_is_leaving(claim) ||
            !resources_help(claim->portion, &hold->room, &coming))
            continue;
        claim_evict(claim, EVICT_QUICK, "the room that it had borrowed is needed", outbox);
        resources_add(&coming, claim->portion);
    }
}

static void call_in_loans(struct hold *hold, struct negotiator_outbox *outbox)
{
    struct resources coming = slot_unclaimed(hold->slot);
    struct resources on_call = coming, in_time = coming;
    EACH_CLAIM_ON(claim, hold->slot) {
        if (!claim->borrowed)
            continue;
        resources_add(&in_time, claim->portion);
        if (claim->evictable)
            resources_add(&on_call, claim->portion);
        if (claim_is_leaving(claim))
            resources_add(&coming, claim->portion);
    }
    hold->obstructed = !resources_fit(&hold->room, &in_time);
    if (resources_fit(&hold->room, &on_call))
        evict_borrowers(hold, coming, outbox);
}

void hold_update(struct hold *hold, struct farm *farm, struct negotiator_outbox *outbox)
{
    struct resources all = {0}, unclaimed = slot_unclaimed(hold->slot);
    for (int64_t i = 0; i < hold->rooms; i++)
        resources_add(&all, &hold->room);
    farm_keep(farm, hold->slot, &all);
    hold->ready = resources_fit(&hold->room, &unclaimed);
    if (hold->preempts)
        spare_needless_victims(hold->slot, outbox);
    else
        call_in_loans(hold, outbox);
}

bool hold_lends_to(const struct hold *hold, const struct job_class *class, int64_t now_ms)
{
    int64_t duration_ms = class->shape.duration_ms;
    return hold->obstructed &&
           (class->evictable || (duration_ms > 0 && now_ms + duration_ms <= hold->expected_ms));
}
