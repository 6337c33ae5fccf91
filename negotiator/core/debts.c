#include "negotiator/core/debts.h"

#include <stdlib.h>

#include "negotiator/core/gangs/muster.h"

struct debts *debts_create(struct farm *farm, struct concurrency *concurrency,
                           struct negotiator_outbox *outbox)
{
    struct debts *debts = g_new(struct debts, 1);
    *debts = (struct debts){farm, concurrency, outbox, .all = g_ptr_array_new()};
    return debts;
}

static int compare_with_id(const void *id, const void *element)
{
    int64_t a = *(const int64_t *)id, b = (*(struct debt *const *)element)->id;
    return (a > b) - (a < b);
}

struct debt *debts_find(const struct debts *debts, int64_t id)
{
    const GPtrArray *all = debts->all;
    struct debt **found =
        all->len ? bsearch(&id, all->pdata, all->len, sizeof(void *), compare_with_id) : NULL;
    return found && (*found)->lane ? *found : NULL;
}

struct debt *debts_open(struct debts *debts, struct lane *lane)
{
    debts->unsettled = true;
    if (lane_debt(lane))
        return lane_debt(lane);
    struct debt *debt = g_new(struct debt, 1);
    *debt = (struct debt){
        .lane = lane,
        .id = ++debts->last_id,
        .group = lane->submitter->group,
        .weight = lane->class->weight,
        .limits = lane->class->limits ? g_array_ref(lane->class->limits) : NULL,
    };
    debt->ticket = debt->id;
    lane->watched_from = &debt->lane;
    lane->alarm = &debts->unsettled;
    g_ptr_array_add(debts->all, debt);
    return debt;
}

int64_t debt_jobs_due(const struct debt *debt)
{
    int64_t owed = MAX(debt->owed, debt->preempting);
    return debt->lane ? MIN(owed, debt->lane->jobs.count) : 0;
}

static void promise(struct debts *debts, struct debt *debt, int64_t jobs)
{
    int more = (int)(jobs - debt->promised);
    if (more == 0)
        return;
    group_promise(debt->group, debt->weight, more);
    concurrency_charge(debts->concurrency, debt->limits, more);
    debt->promised = jobs;
}

static void renew_promise(struct debts *debts, struct debt *debt)
{
    promise(debts, debt, MAX(debt->preempting, debt->awaits_cap));
}

double debt_allowance(struct debts *debts, struct debt *debt)
{
    promise(debts, debt, 0);
    double allowance = concurrency_allows(debts->concurrency, debt->limits)
                           ? group_headroom(debt->group)
                           : LIMIT_FORBIDS;
    renew_promise(debts, debt);
    return allowance;
}

void debts_suspend_promises(struct debts *debts, bool suspended)
{
    for (guint i = 0; i < debts->all->len; i++) {
        if (suspended)
            promise(debts, debts->all->pdata[i], 0);
        else
            renew_promise(debts, debts->all->pdata[i]);
    }
}

void debt_await_cap(struct debts *debts, struct debt *debt, bool awaits)
{
    debt->awaits_cap = awaits;
    renew_promise(debts, debt);
}

static void update(struct debts *debts, struct hold *hold)
{
    if (hold->muster) {
        muster_update(hold);
        return;
    }
    hold_update(hold, debts->farm, debts->outbox);
    (hold->ready ? classad_rows_add : classad_rows_remove)(&hold->debt->ready, hold->slot->row);
}

static void count_rooms(struct debts *debts, const struct hold *hold, int64_t more)
{
    hold->debt->rooms += more;
    hold->debt->preempting += hold->preempts ? more : 0;
    renew_promise(debts, hold->debt);
}

static void attach(struct debts *debts, struct hold *hold, struct debt *debt)
{
    hold->debt = debt;
    g_queue_push_tail_link(&debt->holds, &hold->in_debt);
    count_rooms(debts, hold, hold->rooms);
    update(debts, hold);
}

static void detach(struct debts *debts, struct hold *hold)
{
    count_rooms(debts, hold, -hold->rooms);
    classad_rows_remove(&hold->debt->ready, hold->slot->row);
    g_queue_unlink(&hold->debt->holds, &hold->in_debt);
}

static void disband(struct debts *debts, struct debt *debt)
{
    if (debt->muster)
        classad_rows_remove_all(&debts->mustering, &debt->muster->rows);
    g_clear_pointer(&debt->muster, muster_destroy);
}

void debts_release(struct debts *debts, struct hold *hold)
{
    if (hold->muster) {
        disband(debts, hold->debt);
        return;
    }
    detach(debts, hold);
    hold_destroy(hold, debts->farm, debts->outbox);
}

static void release_one_room(struct debts *debts, struct hold *hold)
{
    if (hold->rooms == 1) {
        debts_release(debts, hold);
        return;
    }
    hold->rooms--;
    count_rooms(debts, hold, -1);
    update(debts, hold);
}

struct hold *debts_hold(struct debts *debts, struct debt *debt, struct slot *slot,
                        const struct resources *room, bool preempts)
{
    struct hold *hold = slot->hold;
    if (hold) {
        g_assert(hold->debt == debt && hold->preempts && preempts);
        detach(debts, hold);
        hold->rooms++;
    } else {
        hold = hold_create(slot, room);
        hold->preempts = preempts;
    }
    attach(debts, hold, debt);
    debts->unsettled = true;
    return hold;
}

void debts_muster(struct debts *debts, struct debt *debt, const struct classad_rows *rows,
                  const struct resources *room, int64_t expected_ms, int64_t now_ms)
{
    disband(debts, debt);
    CLASSAD_ROWS_EACH(row, rows) {
        const struct slot *slot = debts->farm->by_row->pdata[row];
        if (slot->hold)
            debts_release(debts, slot->hold);
    }
    debt->muster = muster_create(debts->farm, debts->outbox, debt, rows, room, expected_ms, now_ms);
    classad_rows_add_all(&debts->mustering, rows);
}

void debts_check_machine(struct debts *debts, const struct machine *machine)
{
    for (size_t i = 0; i < machine->slots->len; i++) {
        const struct slot *slot = machine->slots->pdata[i];
        if (slot->hold && (!slot->ad || machine->drain))
            debts_release(debts, slot->hold);
        else if (slot->hold)
            update(debts, slot->hold);
    }
}

/* A job may fit in room that a large one left all at once. What had been gathered beside that is
 * then a start for the next. */
void debts_claim_began(struct debts *debts, const struct lane *lane, struct claim *claim)
{
    struct debt *debt = claim == claim->job->claim ? lane_debt(lane) : NULL;
    if (debt) {
        debt->owed = MAX(debt->owed - 1, 0);
        debt_await_cap(debts, debt, false);
    }
    if (debt && lane->class->is_gang) {
        disband(debts, debt);
        debt->ticket = ++debts->last_id;
    }
    struct hold *hold = claim->slot->hold;
    if (hold && hold->muster)
        muster_update(hold);
    if (!debt || !hold || hold->debt != debt || !hold->ready)
        return;
    claim->by_preemption = hold->preempts;
    if (hold->preempts || claim->slot->held_cores == 0)
        release_one_room(debts, hold);
    else
        update(debts, hold);
}

void debts_room_freed(struct debts *debts, struct slot *slot)
{
    if (slot->hold)
        update(debts, slot->hold);
}

static int compare_progress(gconstpointer left, gconstpointer right, UNUSED void *arg)
{
    const struct hold *a = left, *b = right;
    if (a->preempts != b->preempts)
        return a->preempts - b->preempts;
    return (a->slot->held_cores > b->slot->held_cores) -
           (a->slot->held_cores < b->slot->held_cores);
}

/* What has been gathered stays with its shape, if another lane is owed that. */
static bool hand_over(struct debts *debts, struct hold *hold)
{
    for (guint i = 0; !hold->preempts && i < debts->all->len; i++) {
        struct debt *heir = debts->all->pdata[i];
        const struct job_class *class =
            heir->rooms < debt_jobs_due(heir) ? heir->lane->class : NULL;
        if (!class || class->is_gang || !classad_rows_has(&class->homes, hold->slot->row) ||
            class->shape.per_node.amount[RESOURCE_CPUS] != hold->room.amount[RESOURCE_CPUS])
            continue;
        detach(debts, hold);
        hold->room = class->shape.per_node;
        attach(debts, hold, heir);
        return true;
    }
    return false;
}

static bool release_surplus(struct debts *debts, struct debt *debt)
{
    int64_t surplus = debt->rooms - debt_jobs_due(debt);
    if (surplus <= 0)
        return false;
    g_queue_sort(&debt->holds, compare_progress, NULL);
    while (surplus-- > 0)
        if (!hand_over(debts, debt->holds.head->data))
            release_one_room(debts, debt->holds.head->data);
    return true;
}

static void close_debt(struct debts *debts, struct debt *debt)
{
    promise(debts, debt, 0);
    disband(debts, debt);
    if (debt->lane)
        debt->lane->watched_from = NULL;
    g_clear_pointer(&debt->limits, g_array_unref);
    classad_rows_finish(&debt->ready);
    g_free(debt);
}

bool debts_settle(struct debts *debts)
{
    bool released = false;
    for (guint i = 0; i < debts->all->len; i++)
        released |= release_surplus(debts, debts->all->pdata[i]);
    guint kept = 0;
    for (guint i = 0; i < debts->all->len; i++) {
        struct debt *debt = debts->all->pdata[i];
        if (debt_jobs_due(debt) > 0) {
            debts->all->pdata[kept++] = debt;
        } else {
            released |= debt->promised > 0 || debt->muster;
            close_debt(debts, debt);
        }
    }
    g_ptr_array_set_size(debts->all, (int)kept);
    debts->unsettled = false;
    return released;
}

void debts_destroy(struct debts *debts)
{
    if (!debts)
        return;
    for (guint i = 0; i < debts->all->len; i++) {
        struct debt *debt = debts->all->pdata[i];
        while (debt->holds.head)
            debts_release(debts, debt->holds.head->data);
        close_debt(debts, debt);
    }
    g_ptr_array_unref(debts->all);
    classad_rows_finish(&debts->mustering);
    g_free(debts);
}
