/* Idle cores are laid at the door of the jobs that wait for them. */
#include "negotiator/core/idleness.h"

#include "negotiator/core/parts.h"

const char *const idle_cause_keys[IDLE_CAUSE_COUNT] = {
    [IDLE_NO_DEMAND] = "no_demand", [IDLE_QUOTA] = "quota", [IDLE_FRAGMENTED] = "fragmented",
    [IDLE_STRANDED] = "stranded",   [IDLE_HELD] = "held",   [IDLE_CYCLE] = "cycle",
    [IDLE_LOCALITY] = "locality",
};

const enum idle_cause idle_causes_heard[IDLE_CAUSES_HEARD] = {
    IDLE_CYCLE, IDLE_LOCALITY, IDLE_HELD, IDLE_STRANDED, IDLE_FRAGMENTED, IDLE_QUOTA};

struct witness {
    const struct lane *lane;
    struct job_class *class;
    bool forbidden; /* by a cap or a limit */
    bool deferred;  /* only because what is left of those is promised to a larger job */
    bool is_aloof;
    int64_t wanted_cores;
};

static bool would_start_on(const struct inquiry *inquiry, const struct job_class *class,
                           struct slot *slot)
{
    struct classad_env env = {class->ad, farm_slot_ad(inquiry->negotiator->farm, slot),
                              whole_seconds(inquiry->now_ms)};
    return classad_is_true(classad_eval(classes_condition(inquiry->negotiator->classes), env));
}

static bool testifies_to(const struct inquiry *inquiry, const struct witness *witness,
                         struct slot *slot, enum idle_cause cause)
{
    if (cause == IDLE_QUOTA || cause == IDLE_FRAGMENTED)
        return true;
    const struct resources *wanted = &witness->class->shape.per_node;
    struct resources unclaimed = slot_unclaimed(slot);
    int short_of = resources_shortfall(wanted, &unclaimed);
    if (cause == IDLE_STRANDED || short_of >= 0)
        return cause == IDLE_STRANDED && short_of > RESOURCE_CPUS;
    struct room room = slot_room(slot);
    bool kept_out = witness->deferred || !resources_fit(wanted, &room.free);
    enum idle_cause its_cause = kept_out            ? IDLE_HELD
                                : witness->is_aloof ? IDLE_LOCALITY
                                                    : IDLE_CYCLE;
    if (its_cause == IDLE_CYCLE && witness->class->shape.nodes > 1)
        return false; /* one slot proves nothing */
    return cause == its_cause && would_start_on(inquiry, witness->class, slot);
}

static void hear(struct inquiry *inquiry, struct witness *witness, enum idle_cause cause)
{
    if (witness->wanted_cores == 0 || (cause == IDLE_LOCALITY && !witness->is_aloof) ||
        witness->forbidden != (cause == IDLE_QUOTA))
        return;
    const struct negotiator *negotiator = inquiry->negotiator;
    const struct classad_rows *homes =
        classes_homes(negotiator->classes, witness->class, inquiry->now_ms);
    CLASSAD_ROWS_EACH(row, &inquiry->rows) {
        if (!classad_rows_has(homes, row) ||
            !testifies_to(inquiry, witness, negotiator->farm->by_row->pdata[row], cause))
            continue;
        int64_t cores = MIN(inquiry->unexplained[row], witness->wanted_cores);
        struct idle_cores idle = {cause, negotiator->farm->by_row->pdata[row], cores,
                                  witness->lane};
        inquiry->request->hear(inquiry->request->arg, &idle);
        if ((inquiry->unexplained[row] -= cores) == 0)
            classad_rows_remove(&inquiry->rows, row);
        if ((witness->wanted_cores -= cores) == 0)
            return;
    }
}

bool lane_is_forbidden(const struct negotiator *negotiator, const struct lane *lane)
{
    const struct group *group = lane->submitter->group;
    bool capped = lane->class->weight > group_headroom(group) + WEIGHT_TOLERANCE &&
                  !group->settings->autoregroup;
    return capped || !concurrency_allows(negotiator->concurrency, lane->class->limits);
}

static struct witness witness_of(const struct negotiator *negotiator, const struct lane *lane,
                                 bool bottomless)
{
    int64_t cores = MIN(lane->class->shape.per_node.amount[RESOURCE_CPUS], INT32_MAX);
    cores = MIN(cores * lane->class->shape.nodes, INT32_MAX);
    struct witness witness = {lane, lane->class, lane_is_forbidden(negotiator, lane),
                              .is_aloof = lane->is_aloof,
                              .wanted_cores = bottomless ? INT64_MAX : cores * lane->jobs.count};
    if (witness.forbidden) {
        debts_suspend_promises(negotiator->debts, true);
        witness.forbidden = lane_is_forbidden(negotiator, lane);
        witness.deferred = !witness.forbidden;
        debts_suspend_promises(negotiator->debts, false);
    }
    return witness;
}

void inquiry_hear(struct inquiry *inquiry, const struct lane *lane, enum idle_cause cause,
                  int64_t *explained_cores)
{
    struct witness witness = witness_of(inquiry->negotiator, lane, inquiry->request->bottomless);
    int64_t wanted_cores = witness.wanted_cores = MAX(witness.wanted_cores - *explained_cores, 0);
    hear(inquiry, &witness, cause);
    *explained_cores += wanted_cores - witness.wanted_cores;
}

static void hear_all(struct inquiry *inquiry)
{
    const struct negotiator *negotiator = inquiry->negotiator;
    const GQueue *lanes = waiting_lanes(negotiator->waiting);
    struct witness *witnesses = g_new(struct witness, lanes->length);
    size_t count = 0;
    for (const GList *link = lanes->head; link; link = link->next)
        witnesses[count++] = witness_of(negotiator, link->data, inquiry->request->bottomless);

    for (size_t cause = inquiry->request->has_cycles ? 0 : 1; cause < IDLE_CAUSES_HEARD; cause++)
        for (size_t i = 0; i < count; i++)
            hear(inquiry, &witnesses[i], idle_causes_heard[cause]);
    g_free(witnesses);
}

void idleness_explain(struct negotiator *negotiator, const struct idleness_request *request,
                      int64_t now_ms)
{
    const struct farm *farm = negotiator->farm;
    waiting_sort(negotiator->waiting, &(int){INT_MAX}, now_ms);
    g_autofree int64_t *unexplained = g_new(int64_t, farm->by_row->len);
    struct inquiry inquiry = {negotiator, request, now_ms, .unexplained = unexplained};
    classad_rows_add_common(&inquiry.rows, request->rows, &farm->open);
    CLASSAD_ROWS_EACH(row, &inquiry.rows)
        unexplained[row] = ((const struct slot *)farm->by_row->pdata[row])->open_cores;
    hear_all(&inquiry);
    CLASSAD_ROWS_EACH(row, &inquiry.rows)
        request->hear(request->arg, &(struct idle_cores){IDLE_NO_DEMAND, farm->by_row->pdata[row],
                                                         unexplained[row], NULL});
    classad_rows_finish(&inquiry.rows);
}
