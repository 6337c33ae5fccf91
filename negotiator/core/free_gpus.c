#include "negotiator/core/free_gpus.h"

#include "common/gpus.h"
#include "negotiator/core/claim.h"

static char **assigned_in(const struct classad *slot)
{
    return g_strsplit(classad_string_of(slot, ASSIGNED_GPUS_ATTRIBUTE, ""), ",", -1);
}

static void remove_assigned(GPtrArray *free, const struct farm *farm, const struct claim *claim)
{
    OWNED(classad) *own = claim_slot_ad(claim, farm);
    g_auto(GStrv) ids = assigned_in(own);
    guint place = 0;
    for (char **id = ids; *id; id++)
        if (g_ptr_array_find_with_equal_func(free, *id, g_str_equal, &place))
            g_ptr_array_remove_index(free, place);
}

static void remove_likely(GPtrArray *free, const struct claim *claim)
{
    int64_t wanted = claim->portion->amount[RESOURCE_GPUS];
    for (guint i = 0; wanted > 0 && i < free->len; i++) {
        if (!gpu_suits(claim->slot->ad, free->pdata[i], claim->job->ad, claim->since_ms))
            continue;
        g_ptr_array_remove_index(free, i--);
        wanted--;
    }
}

void free_gpus_show(const struct farm *farm, const struct slot *slot)
{
    g_auto(GStrv) all = assigned_in(slot->ad);
    g_autoptr(GPtrArray) free = g_ptr_array_new();
    for (char **id = all; *id; id++)
        g_ptr_array_add(free, *id);
    EACH_CLAIM_ON(claim, slot)
        if (claim_has_started(claim) && claim->portion->amount[RESOURCE_GPUS] > 0)
            remove_assigned(free, farm, claim);
    EACH_CLAIM_ON(claim, slot)
        if (!claim_has_started(claim))
            remove_likely(free, claim);
    gpus_set_available(slot->ad, (const char *const *)free->pdata, free->len);
}
