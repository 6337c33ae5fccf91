#include "negotiator/core/slot_views.h"

#include "classad/eval.h"
#include "negotiator/core/debts.h"
#include "negotiator/core/drain.h"

/* What DEFRAG_RANK reads: the core-seconds that a drain would lose if it evicted every job, and
 * when it would be over. */
static void describe_draining_costs(const struct slot *slot, struct classad *ad, int64_t now_ms)
{
    int64_t retirement_s = CLAMP(classad_integer_of(ad, "MaxJobRetirementTime", 0), 0, INT32_MAX);
    int64_t now_s = whole_seconds(now_ms), completion_s = now_s;
    double quick = 0, graceful = 0;
    EACH_CLAIM_ON(claim, slot) {
        int64_t since_s = whole_seconds(claim->since_ms);
        int64_t evicted_s = MAX(since_s + retirement_s, now_s);
        quick += (double)claim->portion->amount[RESOURCE_CPUS] * (double)(now_s - since_s);
        graceful += (double)claim->portion->amount[RESOURCE_CPUS] * (double)(evicted_s - since_s);
        completion_s = MAX(completion_s, evicted_s);
    }
    classad_set_real(ad, "ExpectedMachineQuickDrainingBadput", quick);
    classad_set_real(ad, "ExpectedMachineGracefulDrainingBadput", graceful);
    classad_set_integer(ad, "ExpectedMachineQuickDrainingCompletion", now_s);
    classad_set_integer(ad, "ExpectedMachineGracefulDrainingCompletion", completion_s);
}

static void describe_hold(const struct hold *hold, struct classad *ad)
{
    if (hold->debt->lane)
        classad_set_string(ad, "HeldFor", hold->debt->lane->submitter->name);
    classad_set_integer(ad, "HeldCpus", hold->slot->kept.amount[RESOURCE_CPUS]);
    classad_set_integer(ad, "HeldMemory", hold->slot->kept.amount[RESOURCE_MEMORY]);
}

static struct classad *parent_view(const struct slot *slot, int64_t now_ms)
{
    struct classad *ad = classad_create_on(slot->ad);
    describe_draining_costs(slot, ad, now_ms);
    if (slot->hold)
        describe_hold(slot->hold, ad);
    if (slot->machine->drain) {
        classad_set_string(ad, "State", "Drained");
        classad_set_string(ad, "Activity", slot->claims.length > 0 ? "Retiring" : "Idle");
    }
    return ad;
}

static int compare_slot_numbers(gconstpointer a, gconstpointer b)
{
    int64_t of_a = classad_integer_of(*(struct classad *const *)a, "DSlotId", INT32_MAX);
    int64_t of_b = classad_integer_of(*(struct classad *const *)b, "DSlotId", INT32_MAX);
    return (of_a > of_b) - (of_a < of_b);
}

GPtrArray *slot_views(const struct farm *farm, const struct slot *slot, bool parent_only,
                      int64_t now_ms)
{
    GPtrArray *ads = classad_array_create();
    if (!parent_only || !slot->partitionable)
        EACH_CLAIM_ON(claim, slot)
            g_ptr_array_add(ads, claim_slot_ad(claim, farm));
    g_ptr_array_sort(ads, compare_slot_numbers);
    if (slot->partitionable || ads->len == 0)
        g_ptr_array_insert(ads, 0, parent_view(slot, now_ms));
    for (guint i = 0; slot->machine->drain && i < ads->len; i++)
        drain_describe(slot->machine->drain, ads->pdata[i]);
    return ads;
}
