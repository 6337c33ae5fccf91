#include "startd/core/succession.h"

#include "common/slot_ad.h"
#include "startd/core/parts.h"

static gboolean is_alike(gconstpointer left, gconstpointer right)
{
    const struct slot *a = left, *b = right;
    return g_ascii_strcasecmp(slot_name(a), slot_name(b)) == 0 &&
           slot_ad_is_partitionable(slot_advertised(a)) ==
               slot_ad_is_partitionable(slot_advertised(b));
}

static struct origin origin_of_slots(const struct startd_settings *settings)
{
    const GArray *types = settings->slot_types;
    if (types && types->len > 0)
        return g_array_index(types, struct slot_type_settings, 0).shares.origin;
    return settings->slot_count ? settings->slot_count_origin : NOWHERE;
}

bool succession_check(const struct startd *present, const struct startd *next, struct error *err)
{
    if (!present->informed || present->keeper_lost)
        return error_set(err, "the keeper is not running");
    ROLL_EACH(entry, &present->claims) {
        const struct claim *claim = entry->claim;
        const struct slot *slot = claim->tenancy.slot;
        if (slot && !g_ptr_array_find_with_equal_func(next->slots, slot, is_alike, NULL))
            return error_at(err, origin_of_slots(next->settings),
                            "job %d.%d runs in %s, which would go or be of another kind: drain "
                            "the machine first",
                            claim->id.job.cluster, claim->id.job.proc, slot_name(slot));
    }
    return true;
}
