#include "negotiator/core/review.h"

#include "negotiator/core/arrears.h"
#include "negotiator/core/gangs/siting.h"
#include "negotiator/core/pairing.h"
#include "negotiator/core/preemption.h"
#include "negotiator/core/report.h"
#include "negotiator/core/toll.h"

enum {
    SHORTEST_GAP_MS = MS_PER_S,
    GAP_PER_CLAIM_MS = 10,
    GAP_PER_LANE_MS = 100,
    LONGEST_GAP_MS = 50 * MS_PER_S,
    ANSWER_PATIENCE_MS = 300 * MS_PER_S, /* after which a silent daemon's holds lapse */
    DEBT_LIMIT = 256,
    GANG_DEBT_LIMIT = 64,
};

struct review {
    struct matcher_setup is;
    struct matcher *matcher;
    const struct notes *notes;
    struct preemption preemption;
    int64_t last_ms;
    uint64_t last_pass; /* that it followed */
    uint64_t seen_pass;
    bool unfinished; /* there is more to preempt */

    peer_id defrag;      /* or 0 */
    int64_t reported_ms; /* NEVER unless the daemon has a report to answer */
    bool defrag_holds;   /* or thinks that it does */
    size_t next_row;
    int64_t wasted_core_ms; /* since the last report */
    int64_t held_cores, held_since_ms;
};

struct review *review_create(struct matcher_setup parts, struct matcher *matcher,
                             const struct notes *notes)
{
    struct review *review = g_new(struct review, 1);
    *review = (struct review){
        .is = parts,
        .matcher = matcher,
        .notes = notes,
        .preemption = {parts.debts, parts.classes, parts.groups, parts.accounts, .notes = notes},
        .last_ms = -LONGEST_GAP_MS,
        .reported_ms = NEVER,
    };
    return review;
}

void review_destroy(struct review *review)
{
    g_free(review);
}

static int64_t next_review_ms(const struct review *review)
{
    bool makes_room = review->defrag || preemption_is_possible(review->is.farm) ||
                      waiting_has_gangs(review->is.waiting);
    if (!makes_room || (waiting_is_empty(review->is.waiting) && !review->defrag_holds))
        return NEVER;
    if (review->unfinished)
        return review->last_ms;
    if (review->seen_pass <= review->last_pass)
        return review->last_ms + LONGEST_GAP_MS; /* time alone changes priorities and estimates */
    int64_t gap_ms = review->is.farm->claim_count * GAP_PER_CLAIM_MS +
                     (int64_t)waiting_lanes(review->is.waiting)->length * GAP_PER_LANE_MS;
    return review->last_ms + CLAMP(gap_ms, SHORTEST_GAP_MS, LONGEST_GAP_MS);
}

int64_t review_due_ms(const struct review *review)
{
    if (review->is.debts->unsettled)
        return 0;
    return review->is.farm->settings->negotiator.mode == MODE_CYCLE ? NEVER
                                                                    : next_review_ms(review);
}

static void release_unordered(struct review *review, const struct classad_rows *ordered)
{
    const GPtrArray *debts = review->is.debts->all;
    for (guint i = 0; i < debts->len; i++) {
        const struct debt *debt = debts->pdata[i];
        for (GList *link = debt->holds.head, *next; link; link = next) {
            struct hold *hold = link->data;
            next = link->next;
            if (!hold->preempts && !classad_rows_has(ordered, hold->slot->row))
                debts_release(review->is.debts, hold);
        }
    }
}

static void forgive_debts(struct review *review)
{
    struct debts *debts = review->is.debts;
    for (guint i = 0; i < debts->all->len; i++)
        ((struct debt *)debts->all->pdata[i])->owed = 0;
    debts->unsettled = true;
}

static void lapse(struct review *review, const char *why)
{
    note(review->notes, LOG_LEVEL_WARNING, "croft-defrag %s, so its holds lapse", why);
    review->defrag = 0;
    review->reported_ms = NEVER;
    review->defrag_holds = review->is.debts->gathering = false;
    forgive_debts(review);
}

void review_peer_left(struct review *review, peer_id peer)
{
    if (peer == review->defrag)
        lapse(review, "has left");
}

/* NULL if the order has been overtaken by events. */
static struct slot *slot_for(const struct review *review, const struct hold_order *order,
                             const struct debt *debt)
{
    const struct farm *farm = review->is.farm;
    if (!debt || !classad_rows_has(&debt->lane->class->homes, (size_t)order->slot))
        return NULL;
    struct slot *slot = farm->by_row->pdata[order->slot];
    bool usable = slot && slot->ad && slot->partitionable && !slot->machine->drain &&
                  (!slot->hold || (slot->hold->debt == debt && !slot->hold->preempts));
    return usable ? slot : NULL;
}

static void follow_order(struct review *review, const struct hold_order *order)
{
    struct debt *debt = debts_find(review->is.debts, order->need);
    struct slot *slot = slot_for(review, order, debt);
    if (slot && !slot->hold && debt->rooms < debt_jobs_due(debt)) {
        debts_hold(review->is.debts, debt, slot, &debt->lane->class->shape.per_node, false);
        note(review->notes, LOG_LEVEL_DEBUG, "%s holds room for %s", slot->name,
             debt->lane->submitter->name);
    }
    if (slot && slot->hold)
        slot->hold->expected_ms = order->ready_ms;
}

/* A pass that only a review or the daemon's answer brings about is no reason for an early review.
 */
static void match_again(struct review *review, int64_t now_ms)
{
    if (matcher_due_ms(review->matcher) > now_ms)
        review->last_pass++;
    review->is.farm->version++; /* jobs that could not borrow may now */
    matcher_stir(review->matcher);
}

void review_take_holds(struct review *review, peer_id sender, const GArray *orders, int64_t now_ms)
{
    if (sender != review->defrag)
        review->last_ms = now_ms - LONGEST_GAP_MS;
    review->defrag = sender;
    review->reported_ms = NEVER;
    review->is.debts->gathering = true;
    review->defrag_holds = orders->len > 0;

    const struct hold_order *first = (const struct hold_order *)orders->data;
    AUTO_ROWS ordered = {0};
    for (guint i = 0; i < orders->len; i++)
        if (slot_for(review, &first[i], debts_find(review->is.debts, first[i].need)))
            classad_rows_add(&ordered, (size_t)first[i].slot);
    uint64_t version = review->is.farm->version;
    release_unordered(review, &ordered);
    for (guint i = 0; i < orders->len; i++)
        follow_order(review, &first[i]);
    if (review->is.farm->version != version || waiting_has_borrowers(review->is.waiting))
        match_again(review, now_ms);
}

static bool is_wide(const struct lane *lane)
{
    return lane->class->shape.per_node.amount[RESOURCE_CPUS] > 1 || lane->class->is_gang;
}

static bool any_is_wide(const GArray *arrears)
{
    for (guint i = 0; i < arrears->len; i++)
        if (is_wide(g_array_index(arrears, struct arrear, i).lane))
            return true;
    return false;
}

/* Whether a place can fail to come to the lane because it comes a little at a time, or because wide
 * jobs leave it all to their heirs. */
static bool needs_debt(const struct review *review, struct lane *lane, bool has_wide_rivals,
                       int64_t now_ms)
{
    struct job_class *class = lane->class;
    if (is_wide(lane) || (has_wide_rivals && lane->submitter->usage.count == 0))
        return true;
    return (lane->passed_over || lane_debt(lane)) &&
           !pairing_has_haven(review->is.farm, review->is.classes, class,
                              matcher_thin_mib(review->matcher), now_ms);
}

/* Under a cap, the quota has to be gathered as well as the room, and that for one job at a time:
 * two that each had a part would wait for ever. */
static void fit_under_cap(struct debts *debts, struct debt *debt)
{
    double jobs = floor((debt_allowance(debts, debt) + WEIGHT_TOLERANCE) / debt->weight);
    if (jobs < 1 && !group_has_promises(debt->group))
        debt_await_cap(debts, debt, true);
    debt->owed = (int64_t)fmin((double)debt->owed, fmax(jobs, debt->awaits_cap));
}

static bool is_kept_from_limit(const struct review *review, const struct lane *lane)
{
    const struct job_class *class = lane->class;
    struct debt *debt = lane_debt(lane);
    bool forbidden = debt ? debt_allowance(review->is.debts, debt) == LIMIT_FORBIDS
                          : !concurrency_allows(review->is.concurrency, class->limits);
    return forbidden && is_wide(lane) && !class->homeless && !lane->is_aloof &&
           concurrency_could_allow(class->limits) &&
           (debt || (!group_has_promises(lane->submitter->group) &&
                     class->weight <= group_headroom(lane->submitter->group) + WEIGHT_TOLERANCE)) &&
           !submitter_runs_one_as_large(lane->submitter, &class->shape);
}

/* Small jobs would retake a concurrency limit while a large one had no room. So the limit is
 * gathered first, for one job in the pool at a time; room follows once the job is allowed. */
static void gather_limit(struct review *review)
{
    struct debts *debts = review->is.debts;
    struct lane *chosen = NULL;
    bool is_promised = false;
    for (guint i = 0; i < debts->all->len; i++) {
        const struct debt *debt = debts->all->pdata[i];
        is_promised |= debt->limits && debt->promised > 0;
        if (debt->lane && debt->awaits_cap && is_kept_from_limit(review, debt->lane))
            chosen = debt->lane;
    }
    for (const GList *link = waiting_lanes(review->is.waiting)->head;
         link && !chosen && !is_promised; link = link->next)
        if (is_kept_from_limit(review, link->data))
            chosen = link->data;
    if (!chosen)
        return;
    struct debt *debt = debts_open(debts, chosen);
    debt->owed = 1;
    debt_await_cap(debts, debt, true);
}

/* Returns those for which croft-defrag may hold room, the most deserving first. */
static GPtrArray *renew_debts(struct review *review, const GArray *arrears, int64_t now_ms)
{
    GPtrArray *renewed = g_ptr_array_new();
    struct toll *toll = review->is.farm->toll;
    bool has_wide_rivals = any_is_wide(arrears);
    forgive_debts(review);
    int gang_debts = 0;
    for (guint i = 0; i < arrears->len; i++) {
        const struct arrear *arrear = &g_array_index(arrears, struct arrear, i);
        bool is_gang = arrear->lane->class->is_gang;
        if (!is_gang && !review->defrag)
            continue;
        struct classad_effort before = *toll->effort;
        const struct debt *known = lane_debt(arrear->lane);
        bool has_place = is_gang ? gang_debts < GANG_DEBT_LIMIT || (known && known->muster)
                                 : renewed->len < DEBT_LIMIT;
        if (arrear->owed > 0 && has_place &&
            !submitter_is_benched(arrear->lane->submitter, now_ms) &&
            needs_debt(review, arrear->lane, has_wide_rivals, now_ms)) {
            struct debt *debt = debts_open(review->is.debts, arrear->lane);
            debt->owed = arrear->owed;
            fit_under_cap(review->is.debts, debt);
            classes_homes(review->is.classes, arrear->lane->class, now_ms);
            gang_debts += is_gang;
            if (debt->owed > 0 && !is_gang)
                g_ptr_array_add(renewed, debt);
        }
        toll_charge(toll, heap_first(&arrear->lane->jobs), &before, now_ms);
        arrear->lane->passed_over = false;
    }
    if (review->defrag || waiting_has_gangs(review->is.waiting))
        gather_limit(review);
    return renewed;
}

static void report(struct review *review, const GPtrArray *debts, int64_t now_ms)
{
    if (review->reported_ms != NEVER || !review->defrag || (!debts->len && !review->defrag_holds))
        return;
    struct message message = {MESSAGE_NEEDS,
                              .needs = report_needs(review->is.farm, review->is.classes, debts,
                                                    &review->next_row, now_ms)};
    message.needs.wasted_core_ms = review->wasted_core_ms;
    outbox_post(review->is.debts->outbox, review->defrag, message);
    review->wasted_core_ms = 0;
    review->reported_ms = now_ms;
}

static void hold_review(struct review *review, int64_t now_ms)
{
    if (review->reported_ms <= now_ms - ANSWER_PATIENCE_MS)
        lapse(review, "does not answer");
    struct share_sources sources = {review->is.groups, review->is.classes, review->is.waiting,
                                    review->is.debts, matcher_turns(review->matcher)};
    g_autoptr(GArray) arrears = arrears_find(&sources, now_ms);
    g_autoptr(GPtrArray) debts = renew_debts(review, arrears, now_ms);
    review->unfinished = preemption_is_possible(review->is.farm) &&
                         !preemption_serve(&review->preemption, arrears, now_ms);
    if (debts_settle(review->is.debts))
        matcher_stir(review->matcher);
    siting_review(review->is.debts, review->is.classes, now_ms);
    report(review, debts, now_ms);
    review->last_ms = now_ms;
    review->last_pass = review->seen_pass;
    if (review->is.farm->musters > 0)
        match_again(review, now_ms); /* what a muster lends changes with time alone */
}

void review_prepare(struct review *review, int64_t now_ms)
{
    bool released = review->is.debts->unsettled && debts_settle(review->is.debts);
    if (released || next_review_ms(review) <= now_ms)
        matcher_stir(review->matcher);
}

void review_work(struct review *review, int64_t now_ms)
{
    review->wasted_core_ms += review->held_cores * MAX(now_ms - review->held_since_ms, 0);
    review->held_cores = review->is.farm->held_cores;
    review->held_since_ms = now_ms;

    uint64_t passes = matcher_passes(review->matcher);
    bool one_ended = passes != review->seen_pass;
    review->seen_pass = passes;
    if (one_ended && next_review_ms(review) <= now_ms)
        hold_review(review, now_ms);
}
