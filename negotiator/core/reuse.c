#include "negotiator/core/reuse.h"

#include "negotiator/core/toll.h"

enum {
    SORTING_BUDGET = 100
};

static bool is_reusable(const struct farm *farm, const struct claim *past, int64_t now_ms)
{
    const struct slot *slot = past->slot;
    if (farm->settings->negotiator.mode != MODE_CYCLE || !classad_rows_has(&farm->open, slot->row))
        return false;
    struct room room = slot_room(slot);
    int64_t worklife_s = classad_integer_of(slot->ad, "ClaimWorklife", 0);
    return (worklife_s < 0 || whole_seconds(now_ms - past->first_ms) < worklife_s) &&
           resources_shortfall(past->portion, &room.free) < 0;
}

struct job *reuse_find_job(const struct reuse *reuse, const struct claim *past, int64_t now_ms)
{
    if (!is_reusable(reuse->farm, past, now_ms))
        return NULL;
    waiting_sort(reuse->waiting, &(int){SORTING_BUDGET}, now_ms);
    OWNED(classad) *vacated = classad_create_on(farm_slot_ad(reuse->farm, past->slot));
    slot_ad_set_resources(vacated, reuse->farm->kinds, past->portion);
    const struct lane *best = NULL;
    for (const GList *link = past->submitter->all_lanes.head; link; link = link->next) {
        const struct lane *lane = link->data;
        struct classad_env env = {lane->class->ad, vacated, whole_seconds(now_ms)};
        if (!lane->is_aloof && !lane->class->is_gang && (!best || lane_before(lane, best)) &&
            concurrency_allows(reuse->concurrency, lane->class->limits) &&
            classad_is_true(toll_eval(reuse->farm->toll, heap_first(&lane->jobs),
                                      classes_condition(reuse->classes), env, now_ms)))
            best = lane;
    }
    return best ? heap_first(&best->jobs) : NULL;
}
