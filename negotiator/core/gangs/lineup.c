#include "negotiator/core/gangs/lineup.h"

#include "common/alternatives.h"
#include "negotiator/core/gangs/blocks.h"

/* One shape's search. */
struct search {
    struct farm *farm;
    struct placement_request request;
    int32_t nodes;
    struct classad_rows open; /* slots with room that is anybody's */
    struct classad_rows own;  /* with room that is held for the job */
    struct classad_rows lent; /* with room that it may borrow */
};

static void search_finish(struct search *search)
{
    classad_rows_finish(&search->open);
    classad_rows_finish(&search->own);
    classad_rows_finish(&search->lent);
}

static void keep_roomy(const struct search *search, struct classad_rows *rows)
{
    const struct farm *farm = search->farm;
    CLASSAD_ROWS_EACH(row, rows)
        if (!class_has_room(search->request.class, farm, farm->by_row->pdata[row], true))
            classad_rows_remove(rows, row);
}

/* By the slots' numbers alone, since on a busy farm most searches end here. */
static bool find_room(struct search *search, const struct classad_rows *held)
{
    struct placement_request *request = &search->request;
    classad_rows_add_common(&search->open, request->rows,
                            classes_roomy(request->classes, request->class));
    if (held) {
        classad_rows_add_common(&search->own, held, &search->farm->open);
        classad_rows_add_common(&search->own, held, &search->farm->kept);
    }
    placement_find_lenders(search->farm, request->class, request->now_ms, &search->lent);
    classad_rows_remove_all(&search->open, &search->own);
    classad_rows_remove_all(&search->lent, &search->own);
    classad_rows_remove_all(&search->lent, &search->open);
    keep_roomy(search, &search->own);
    keep_roomy(search, &search->lent);
    size_t wanted = (size_t)search->nodes;
    return classad_rows_count(&search->open, wanted) + classad_rows_count(&search->own, wanted) +
               classad_rows_count(&search->lent, wanted) >=
           wanted;
}

static void keep_willing(struct search *search, struct classad_rows *rows, bool may_take_kept)
{
    search->request.may_take_kept = may_take_kept;
    placement_keep_willing(search->farm, &search->request, rows);
}

/* Adds to `rows` all that is to be had in the blocks that may have enough; and takes from them the
 * slots that will not have the job. */
static void find_candidates(struct search *search, bool borrows, struct classad_rows *rows)
{
    AUTO_ROWS kept = {0};
    classad_rows_copy(&kept, &search->own);
    if (borrows)
        classad_rows_add_all(&kept, &search->lent);
    classad_rows_copy(rows, &search->open);
    classad_rows_add_all(rows, &kept);
    blocks_keep_ample(search->farm, rows, search->nodes);
    classad_rows_intersect(&kept, rows);
    classad_rows_remove_all(rows, &kept);
    keep_willing(search, &kept, true);
    keep_willing(search, rows, false);
    classad_rows_add_all(rows, &kept);
    blocks_keep_one_per_machine(search->farm, rows);
    blocks_keep_ample(search->farm, rows, search->nodes);
}

static void keep_best_block(const struct search *search, struct classad_rows *rows)
{
    struct farm *farm = search->farm;
    g_autoptr(GArray) census = blocks_census(farm, rows);
    AUTO_ROWS liked = {0};
    classad_rows_copy(&liked, rows);
    placement_keep_preferred(farm, &search->request, &liked);
    guint best = blocks_of_row(farm, classad_rows_next(&liked, 0));
    CLASSAD_ROWS_EACH(row, &liked) {
        guint block = blocks_of_row(farm, row);
        if (g_array_index(census, guint, block) < g_array_index(census, guint, best))
            best = block;
    }
    blocks_keep_one(farm, rows, best);
}

static int compare_nodes(gconstpointer left, gconstpointer right, void *farm)
{
    guint a = blocks_machine_of_row(farm, ((const struct placement *)left)->slot->row);
    guint b = blocks_machine_of_row(farm, ((const struct placement *)right)->slot->row);
    return (a > b) - (a < b);
}

/* Takes the nodes out of `rows`. Neighbouring ranks talk most, so they get neighbouring machines.
 */
static void choose_nodes(struct search *search, struct classad_rows *rows, GArray *nodes)
{
    g_array_set_size(nodes, 0);
    while (nodes->len < (guint)search->nodes) {
        size_t row = placement_best_row(search->farm, &search->request, rows);
        struct placement placement = {.borrowed = classad_rows_has(&search->lent, row)};
        search->request.may_take_kept = !classad_rows_has(&search->open, row);
        placement_try(search->farm, &search->request, row, &placement);
        g_array_append_val(nodes, placement);
        classad_rows_remove(rows, row);
    }
    g_array_sort_with_data(nodes, compare_nodes, search->farm);
}

/* Slots may round a request in different ways. Returns the weight of all. */
static double level_portions(const struct search *search, GArray *nodes)
{
    struct placement *first = (struct placement *)nodes->data, *end = first + nodes->len;
    for (const struct placement *node = first; node < end; node++)
        first->portion = resources_least(&first->portion, &node->portion);
    first->weight = farm_price(search->farm, first->slot->ad, &first->portion, search->request.job,
                               search->request.now_ms);
    for (struct placement *node = first; node < end; node++) {
        node->portion = first->portion;
        node->weight = first->weight;
    }
    return first->weight * nodes->len;
}

static enum placement_outcome try_shape(struct farm *farm, const struct placement_request *request,
                                        const struct classad_rows *held, struct lineup *lineup)
{
    struct job_class *class = class_shape(request->class, lineup->shape);
    __attribute__((cleanup(search_finish))) struct search search = {farm, *request,
                                                                    .nodes = class->shape.nodes};
    search.request.class = class;
    search.request.thin_mib = 0;
    if (!find_room(&search, held))
        return PLACE_NOWHERE;
    OWNED(classad) *view = lineup->shape ? alternatives_view(request->job, lineup->shape) : NULL;
    search.request.job = view ? view : request->job;
    AUTO_ROWS rows = {0};
    find_candidates(&search, false, &rows);
    if (!classad_rows_any(&rows) && classad_rows_any(&search.lent))
        find_candidates(&search, true, &rows);
    if (!classad_rows_any(&rows))
        return PLACE_NOWHERE;
    keep_best_block(&search, &rows);
    choose_nodes(&search, &rows, lineup->nodes);
    lineup->class = class;
    double weight = level_portions(&search, lineup->nodes);
    return weight <= request->allowance + WEIGHT_TOLERANCE ? PLACED : PLACE_TOO_COSTLY;
}

enum placement_outcome lineup_find(struct farm *farm, const struct placement_request *request,
                                   const struct classad_rows *held, struct lineup *lineup)
{
    enum placement_outcome failure = PLACE_NOWHERE;
    for (lineup->shape = 0; lineup->shape < class_shape_count(request->class); lineup->shape++) {
        enum placement_outcome outcome = try_shape(farm, request, held, lineup);
        if (outcome == PLACED)
            return PLACED;
        if (outcome == PLACE_TOO_COSTLY)
            failure = outcome;
    }
    return failure;
}
