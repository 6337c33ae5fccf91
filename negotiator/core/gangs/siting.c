#include "negotiator/core/gangs/siting.h"

#include "negotiator/core/gangs/blocks.h"
#include "negotiator/core/gangs/muster.h"

struct survey {
    struct debts *debts;
    struct classes *classes;
    int64_t now_ms;
    struct classad_rows awaited; /* by a lane that has had its turn, and found them mustering */
};

struct prospect {
    guint block;
    int64_t ready_ms;
    size_t row;
};

struct site_plan {
    const struct job_class *class; /* NULL if there is no plan */
    struct classad_rows rows;
    int64_t ready_ms;
    guint clear; /* of its slots, how many could have the room now */
};

static void site_plan_finish(struct site_plan *plan)
{
    classad_rows_finish(&plan->rows);
}

static int compare_prospects(gconstpointer left, gconstpointer right)
{
    const struct prospect *a = left, *b = right;
    if (a->block != b->block)
        return a->block < b->block ? -1 : 1;
    if (a->ready_ms != b->ready_ms)
        return a->ready_ms < b->ready_ms ? -1 : 1;
    return a->row < b->row ? -1 : 1;
}

/* A slot that has the room already, and will not have the job, is no home just now. */
static bool refuses_now(const struct survey *survey, const struct job_class *class,
                        struct slot *slot)
{
    struct farm *farm = survey->debts->farm;
    if (!class_has_room(class, farm, slot, true))
        return false;
    struct classad_env env = {class->ad, farm_slot_ad(farm, slot), whole_seconds(survey->now_ms)};
    return !classad_is_true(classad_eval(classes_condition(survey->classes), env));
}

/* A hold for a job of one node gives way, unless jobs have been evicted for it. */
static bool is_available(const struct survey *survey, const struct debt *debt,
                         const struct slot *slot)
{
    const struct hold *hold = slot->hold;
    if (hold && hold->debt == debt)
        return true;
    return !classad_rows_has(&survey->awaited, slot->row) &&
           (!hold || !(hold->muster || hold->preempts));
}

static void find_homes(const struct survey *survey, struct job_class *class,
                       struct classad_rows *homes)
{
    struct farm *farm = survey->debts->farm;
    classad_rows_copy(homes, classes_homes(survey->classes, class, survey->now_ms));
    CLASSAD_ROWS_EACH(row, homes) {
        struct slot *slot = farm->by_row->pdata[row];
        if (slot->machine->drain || refuses_now(survey, class, slot))
            classad_rows_remove(homes, row);
    }
    blocks_keep_ample(farm, homes, class->shape.nodes);
}

/* By block, and in each the soonest first, with one slot of a machine. */
static GArray *prospects_among(const struct survey *survey, const struct debt *debt,
                               const struct job_class *class, const struct classad_rows *homes)
{
    struct farm *farm = survey->debts->farm;
    GArray *prospects = g_array_new(false, false, sizeof(struct prospect));
    CLASSAD_ROWS_EACH(row, homes) {
        const struct slot *slot = farm->by_row->pdata[row];
        int64_t ready_ms = slot_ready_ms(slot, &class->shape.per_node, survey->now_ms);
        struct prospect prospect = {blocks_of_row(farm, row), ready_ms, row};
        if (is_available(survey, debt, slot) &&
            ready_ms < slot->deadline_ms - class->shape.duration_ms)
            g_array_append_val(prospects, prospect);
    }
    g_array_sort(prospects, compare_prospects);
    AUTO_ROWS machines = {0};
    struct prospect *all = (struct prospect *)prospects->data;
    guint kept = 0;
    for (guint i = 0; i < prospects->len; i++) {
        guint machine = blocks_machine_of_row(farm, all[i].row);
        if (!classad_rows_has(&machines, machine))
            all[kept++] = all[i];
        classad_rows_add(&machines, machine);
    }
    return g_array_set_size(prospects, kept);
}

/* Replaces the plan if one block would be ready sooner. */
static void improve(struct site_plan *plan, const struct job_class *class, const GArray *prospects)
{
    const struct prospect *all = (const struct prospect *)prospects->data;
    guint nodes = (guint) class->shape.nodes;
    for (guint first = 0; first + nodes <= prospects->len; first++) {
        const struct prospect *last = &all[first + nodes - 1];
        if ((first > 0 && all[first - 1].block == all[first].block) ||
            last->block != all[first].block || (plan->class && last->ready_ms >= plan->ready_ms))
            continue;
        classad_rows_empty(&plan->rows);
        *plan = (struct site_plan){class, plan->rows, .ready_ms = last->ready_ms};
        for (const struct prospect *node = &all[first]; node <= last; node++) {
            classad_rows_add(&plan->rows, node->row);
            plan->clear += node->ready_ms == 0;
        }
    }
}

/* Either measure can improve only so often, so a muster cannot wander for ever. */
static bool is_better(const struct survey *survey, const struct site_plan *plan,
                      const struct muster *muster)
{
    bool is_overdue = muster->expected_ms <= survey->now_ms;
    guint lacking = (guint)plan->class->shape.nodes - plan->clear;
    return is_overdue ? lacking < muster->holds->len - muster->clear
                      : plan->ready_ms < muster->expected_ms;
}

static void site(struct survey *survey, struct debt *debt)
{
    struct job_class *own = debt->lane->class;
    __attribute__((cleanup(site_plan_finish))) struct site_plan plan = {0};
    AUTO_ROWS all_homes = {0};
    for (int shape = 0; shape < class_shape_count(own); shape++) {
        struct job_class *class = class_shape(own, shape);
        AUTO_ROWS homes = {0};
        if (class->weight <= group_ceiling(debt->group) + WEIGHT_TOLERANCE)
            find_homes(survey, class, &homes);
        g_autoptr(GArray) prospects = prospects_among(survey, debt, class, &homes);
        improve(&plan, class, prospects);
        classad_rows_add_all(&all_homes, &homes);
    }
    if (!plan.class && !debt->muster && classad_rows_overlap(&all_homes, &survey->debts->mustering))
        classad_rows_add_all(&survey->awaited, &all_homes);
    if (plan.class && (!debt->muster || is_better(survey, &plan, debt->muster)))
        debts_muster(survey->debts, debt, &plan.rows, &plan.class->shape.per_node, plan.ready_ms,
                     survey->now_ms);
}

static int compare_tickets(gconstpointer left, gconstpointer right)
{
    const struct debt *a = *(struct debt *const *)left, *b = *(struct debt *const *)right;
    return (a->ticket > b->ticket) - (a->ticket < b->ticket);
}

void siting_review(struct debts *debts, struct classes *classes, int64_t now_ms)
{
    g_autoptr(GPtrArray) line = g_ptr_array_new();
    g_autoptr(GHashTable) served = g_hash_table_new(NULL, NULL); /* submitters */
    for (guint i = 0; i < debts->all->len; i++) {
        struct debt *debt = debts->all->pdata[i];
        if (debt->lane->class->is_gang)
            g_ptr_array_add(line, debt);
        if (debt->muster)
            g_hash_table_add(served, debt->lane->submitter);
    }
    g_ptr_array_sort(line, compare_tickets);

    struct survey survey = {debts, classes, .now_ms = now_ms};
    for (guint i = 0; i < line->len; i++) {
        struct debt *debt = line->pdata[i];
        if (debt->muster || !g_hash_table_contains(served, debt->lane->submitter))
            site(&survey, debt);
        if (debt->muster)
            g_hash_table_add(served, debt->lane->submitter);
    }
    classad_rows_finish(&survey.awaited);
}
