#include "negotiator/core/placement.h"

#include "negotiator/core/drain.h"
#include "negotiator/core/hold.h"
#include "negotiator/core/pairing.h"
#include "negotiator/core/steering.h"

enum placement_outcome placement_try(struct farm *farm, const struct placement_request *request,
                                     size_t row, struct placement *placement)
{
    struct slot *slot = farm->by_row->pdata[row];
    if (!slot->rounds_like_sample || !request->class->rounding_is_fixed)
        farm_slot_ad(farm, slot);
    struct room room = request->may_take_kept
                           ? (struct room){slot_unclaimed(slot), slot->deadline_ms}
                           : slot_room(slot);
    struct shape shape = request->class->shape;
    bool has_shape =
        request->class->shape_is_fixed ||
        shape_of_job(request->job, slot->ad, farm->kinds, request->now_ms, &shape, NULL);
    if (!has_shape || !shape_fits(&shape, &room, request->now_ms))
        return PLACE_NOWHERE;
    placement->slot = slot;
    placement->strands = pairing_strands(slot, &shape, request->thin_mib);
    if (slot->rounds_like_sample && request->class->rounding_is_fixed)
        placement->portion = resources_least(&request->class->rounded, &room.free);
    else
        placement->portion = slot_ad_portion(slot->ad, request->job, farm->kinds, &shape,
                                             &room.free, request->now_ms);
    placement->weight =
        farm_price(farm, slot->ad, &placement->portion, request->job, request->now_ms);
    return placement->weight <= request->allowance + WEIGHT_TOLERANCE ? PLACED : PLACE_TOO_COSTLY;
}

static int64_t cores_left(const struct farm *farm, size_t row)
{
    const struct slot *slot = farm->by_row->pdata[row];
    return slot->total.amount[RESOURCE_CPUS] - slot->used.amount[RESOURCE_CPUS];
}

static void keep_fullest(const struct farm *farm, struct classad_rows *rows)
{
    int64_t fewest = INT64_MAX;
    CLASSAD_ROWS_EACH(row, rows)
        fewest = MIN(fewest, cores_left(farm, row));
    CLASSAD_ROWS_EACH(row, rows)
        if (cores_left(farm, row) > fewest)
            classad_rows_remove(rows, row);
}

/* Most ranks need no slot's ad to be brought up to date. */
static void keep_highest(struct farm *farm, const struct classad_query *rank,
                         struct classad_rows *rows)
{
    if (!rank->expr || classad_expr_literal(rank->expr))
        return;
    if (rank->row_is_my && rank->expr == farm->depth_first &&
        classad_rows_count(rows, FEW_SLOTS) <= FEW_SLOTS) {
        keep_fullest(farm, rows);
        return;
    }
    bool is_fixed =
        rank->row_is_my && rank->expr == farm->own_rank && farm->slots_with_preferences == 0;
    if (!is_fixed && farm_room_may_be_read(farm, rank->expr, rank->other))
        farm_refresh(farm, rows);
    classad_table_keep_highest(farm->table, rank, rows);
}

static bool strands_on(const struct farm *farm, const struct placement_request *request, size_t row)
{
    return pairing_strands(farm->by_row->pdata[row], &request->class->shape, request->thin_mib);
}

/* The best of all seldom strands a core, so the others are asked only if it does. */
static size_t break_tie(struct farm *farm, const struct placement_request *request,
                        struct classad_rows *tied)
{
    struct classad_query rank = {farm->settings->negotiator.post_job_rank, request->job, true,
                                 whole_seconds(request->now_ms), &farm->post_job_rank};
    AUTO_ROWS tidy = {0};
    if (request->thin_mib > 0 && shape_mib_per_core(&request->class->shape) > request->thin_mib)
        classad_rows_copy(&tidy, tied);
    keep_highest(farm, &rank, tied);
    size_t best = classad_rows_next(tied, 0);
    if (!strands_on(farm, request, best))
        return best;
    CLASSAD_ROWS_EACH(row, &tidy)
        if (strands_on(farm, request, row))
            classad_rows_remove(&tidy, row);
    if (!classad_rows_any(&tidy))
        return best;
    keep_highest(farm, &rank, &tidy);
    return classad_rows_next(&tidy, 0);
}

void placement_keep_preferred(struct farm *farm, const struct placement_request *request,
                              struct classad_rows *rows)
{
    int64_t now_s = whole_seconds(request->now_ms);
    const struct classad_query ranks[] = {
        {farm->settings->negotiator.pre_job_rank, request->job, true, now_s, &farm->pre_job_rank},
        {job_rank(request->job), request->job, .now_s = now_s},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ranks); i++)
        keep_highest(farm, &ranks[i], rows);
}

size_t placement_best_row(struct farm *farm, const struct placement_request *request,
                          const struct classad_rows *candidates)
{
    if (classad_rows_count(candidates, 1) <= 1)
        return classad_rows_next(candidates, 0);
    AUTO_ROWS best = {0};
    classad_rows_copy(&best, candidates);
    placement_keep_preferred(farm, request, &best);
    return break_tie(farm, request, &best);
}

/* The best slot was out of reach, so each is tried before they are ranked again. */
static enum placement_outcome place_with_care(struct farm *farm,
                                              const struct placement_request *request,
                                              struct classad_rows *candidates,
                                              struct placement *placement)
{
    enum placement_outcome failure = PLACE_NOWHERE;
    CLASSAD_ROWS_EACH(row, candidates) {
        enum placement_outcome outcome = placement_try(farm, request, row, placement);
        if (outcome != PLACED)
            classad_rows_remove(candidates, row);
        if (outcome == PLACE_TOO_COSTLY)
            failure = outcome;
    }
    size_t row = placement_best_row(farm, request, candidates);
    return row == CLASSAD_NO_ROW ? failure : placement_try(farm, request, row, placement);
}

static void keep_matching(struct farm *farm, const struct placement_request *request,
                          struct classad_rows *rows)
{
    struct classad_query matches = {
        .expr = classes_condition(request->classes),
        .other = request->class->ad,
        .now_s = whole_seconds(request->now_ms),
        .memo = &request->class->memo,
    };
    farm_refresh(farm, rows);
    classad_table_keep_true(farm->table, &matches, rows);
}

/* The same for many slots, with no evaluation. False, with nothing done, if it cannot be told so.
 */
static bool keep_sure(const struct placement_request *request, struct classad_rows *rows)
{
    const struct classad_rows *sure =
        request->may_take_kept
            ? NULL
            : classes_sure_homes(request->classes, request->class, request->now_ms);
    if (!sure)
        return false;
    classad_rows_intersect(rows, sure);
    classad_rows_intersect(rows, classes_roomy(request->classes, request->class));
    return true;
}

static void keep_roomy(const struct farm *farm, const struct placement_request *request,
                       struct classad_rows *rows)
{
    CLASSAD_ROWS_EACH(row, rows)
        if (!class_has_room(request->class, farm, farm->by_row->pdata[row], request->may_take_kept))
            classad_rows_remove(rows, row);
}

/* The best of the slots with room mostly matches too, and then no other's Requirements matter. */
static size_t guess_row(struct farm *farm, const struct placement_request *request,
                        struct classad_rows *candidates)
{
    keep_roomy(farm, request, candidates);
    if (!classad_rows_any(candidates))
        return CLASSAD_NO_ROW;
    const struct classad_rows *sure =
        classes_sure_homes(request->classes, request->class, request->now_ms);
    if (sure)
        classad_rows_intersect(candidates, sure);
    size_t row = placement_best_row(farm, request, candidates);
    if (sure || row == CLASSAD_NO_ROW)
        return row;
    AUTO_ROWS guess = {0};
    classad_rows_add(&guess, row);
    keep_matching(farm, request, &guess);
    return classad_rows_next(&guess, 0);
}

enum placement_outcome place_job(struct farm *farm, const struct placement_request *request,
                                 struct placement *placement)
{
    AUTO_ROWS candidates = {0};
    classad_rows_copy(&candidates, request->rows);
    size_t row = CLASSAD_NO_ROW;
    bool are_few = classad_rows_count(&candidates, FEW_SLOTS) <= FEW_SLOTS;
    if (are_few && request->class->shape_is_fixed)
        row = guess_row(farm, request, &candidates);
    if (row == CLASSAD_NO_ROW && classad_rows_any(&candidates)) {
        if (are_few || !keep_sure(request, &candidates))
            keep_matching(farm, request, &candidates);
        row = placement_best_row(farm, request, &candidates);
    }
    if (row == CLASSAD_NO_ROW)
        return PLACE_NOWHERE;
    if (placement_try(farm, request, row, placement) == PLACED)
        return PLACED;
    return place_with_care(farm, request, &candidates, placement);
}

void placement_keep_willing(struct farm *farm, const struct placement_request *request,
                            struct classad_rows *rows)
{
    if (classad_rows_any(rows))
        keep_matching(farm, request, rows);
    struct placement placement;
    CLASSAD_ROWS_EACH(row, rows)
        if (placement_try(farm, request, row, &placement) == PLACE_NOWHERE)
            classad_rows_remove(rows, row);
}

void placement_find_lenders(struct farm *farm, const struct job_class *class, int64_t now_ms,
                            struct classad_rows *lenders)
{
    if (!placement_may_borrow(farm, class))
        return;
    if (farm->inviting_drains > 0)
        farm_refresh(farm, &farm->kept);
    CLASSAD_ROWS_EACH(row, &farm->kept) {
        const struct slot *slot = farm->by_row->pdata[row];
        if (slot->hold ? hold_lends_to(slot->hold, class, now_ms)
                       : drain_lends_to(slot, class, now_ms))
            classad_rows_add(lenders, row);
    }
}
