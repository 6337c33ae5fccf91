#include "negotiator/core/choice.h"

#include <math.h>

#include "negotiator/core/circles.h"
#include "negotiator/core/toll.h"

/* These bound the work of one choice. In a circle of up to SAMPLE_SIZE jobs it is exact. */
enum {
    SAMPLE_SIZE = 64,      /* of the oldest, that are asked for their rank of a slot */
    FAVOURITE_LIMIT = 64,  /* a job with more slots at its best is likely to be found in a sample */
    ROOMY_SLOT_LIMIT = 64, /* that are counted to tell whether room is scarce */
    SURVEY_KEEPS_MS = 600 * MS_PER_S,
};

/* The part of its patience after which a job settles for less. */
static const double RESTLESS_FROM = 0.9;

/* A survey is soon made again once the farm is this many times as large, as after a restart. */
static const double OUTGROWN_FROM = 1.1;

struct bid {
    struct suitor *suitor;
    double rank;
};

static double as_rank(struct classad_value value)
{
    double rank = classad_number_or(value, 0);
    return isnan(rank) ? 0 : rank;
}

static struct classad_query rank_query(const struct choice *choice, const struct suitor *suitor)
{
    const struct classad *job = suitor->job->ad;
    return (struct classad_query){job_rank(job), job,
                                  .now_s = whole_seconds(choice->request.now_ms)};
}

static double rank_of(const struct choice *choice, const struct suitor *suitor,
                      const struct classad *slot)
{
    struct classad_query query = rank_query(choice, suitor);
    return as_rank(toll_eval(choice->farm->toll, suitor->job, query.expr,
                             (struct classad_env){query.other, slot, query.now_s},
                             choice->request.now_ms));
}

static const struct classad_rows *homes_of(const struct choice *choice, const struct suitor *suitor)
{
    return classes_homes(choice->request.classes, suitor->job->lane->class, choice->request.now_ms);
}

static void survey(const struct choice *choice, struct suitor *suitor)
{
    struct farm *farm = choice->farm;
    struct classad_query query = rank_query(choice, suitor);
    struct classad_effort before = *farm->toll->effort;
    AUTO_ROWS best = {0};
    classad_rows_copy(&best, homes_of(choice, suitor));
    classad_table_keep_highest(farm_emptied(farm), &query, &best);
    size_t row = classad_rows_next(&best, 0);
    const struct slot *slot = row == CLASSAD_NO_ROW ? NULL : farm->by_row->pdata[row];
    double rank = slot ? rank_of(choice, suitor, classad_base(slot->ad)) : INFINITY;
    if (classad_rows_count(&best, FAVOURITE_LIMIT) > FAVOURITE_LIMIT)
        classad_rows_empty(&best);
    suitor_set_favourites(suitor, rank, &best, choice->request.now_ms);
    suitor->roster_version = farm->roster_version;
    suitor->farm_cores = farm->cores;
    toll_charge(farm->toll, suitor->job, &before, choice->request.now_ms);
}

static bool is_outgrown(const struct choice *choice, const struct suitor *suitor)
{
    return (double)choice->farm->cores > OUTGROWN_FROM * (double)suitor->farm_cores;
}

static bool catch_up_on_surveys(const struct choice *choice, struct circle *circle)
{
    for (; circle->unsurveyed.head; --*choice->budget) {
        if (*choice->budget <= 0 || submitter_is_benched(circle->submitter, choice->request.now_ms))
            return false;
        survey(choice, circle->unsurveyed.head->data);
    }
    for (int i = 0; i < SAMPLE_SIZE && is_outgrown(choice, circle->surveyed.head->data); i++) {
        survey(choice, circle->surveyed.head->data);
        --*choice->budget;
    }
    struct suitor *stalest = g_queue_peek_head(&circle->surveyed);
    if (stalest->roster_version != choice->farm->roster_version &&
        stalest->surveyed_ms + SURVEY_KEEPS_MS <= choice->request.now_ms)
        survey(choice, stalest);
    return true;
}

static void lower(void *worst, UNUSED size_t row, struct classad_value value)
{
    *(double *)worst = fmin(*(double *)worst, as_rank(value));
}

static double worst_rank(const struct choice *choice, struct suitor *suitor)
{
    if (isnan(suitor->worst_rank) &&
        !submitter_is_benched(suitor->circle->submitter, choice->request.now_ms)) {
        struct classad_effort before = *choice->farm->toll->effort;
        struct classad_query query = rank_query(choice, suitor);
        const struct classad_rows *homes = homes_of(choice, suitor);
        classad_table_evaluate(farm_emptied(choice->farm), &query, homes, lower,
                               &suitor->worst_rank);
        toll_charge(choice->farm->toll, suitor->job, &before, choice->request.now_ms);
    }
    return suitor->worst_rank;
}

/* False, with the match unchanged, if the job cannot have the slot. */
static bool give(const struct choice *choice, const struct suitor *suitor, struct match *match)
{
    struct job *job = suitor->job;
    if (job == match->job)
        return true;
    if ((choice->within_lane && job->lane != match->job->lane) ||
        !concurrency_allows(choice->concurrency, job->lane->class->limits))
        return false;
    if (choice->lingering &&
        !lingering_accepts(choice->lingering, job, match->placement.slot, choice->request.now_ms))
        return false;
    AUTO_ROWS only = {0};
    classad_rows_add(&only, match->placement.slot->row);
    struct placement_request request = choice->request;
    request.job = job->ad;
    request.class = job->lane->class;
    request.rows = &only;
    struct placement placement = {0};
    struct classad_effort before = *choice->farm->toll->effort;
    if (submitter_is_benched(job->lane->submitter, request.now_ms))
        return false;
    bool placed = place_job(choice->farm, &request, &placement) == PLACED;
    if (toll_charge(choice->farm->toll, job, &before, request.now_ms) || !placed ||
        placement.strands > match->placement.strands)
        return false;
    *match = (struct match){job, .placement = placement};
    return true;
}

static int compare_bids(gconstpointer left, gconstpointer right)
{
    const struct bid *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    return job_before(a->suitor->job, b->suitor->job) ? -1 : 1;
}

static bool give_to_highest(const struct choice *choice, GArray *bids, struct match *match)
{
    g_array_sort(bids, compare_bids);
    for (guint i = 0; i < bids->len; i++)
        if (give(choice, g_array_index(bids, struct bid, i).suitor, match))
            return true;
    return false;
}

static bool is_restless(const struct choice *choice, const struct suitor *suitor)
{
    return (double)(choice->request.now_ms - suitor->due_ms) >=
           RESTLESS_FROM * (double)suitor->patience_ms;
}

/* Any number may be unable to start at all, so a sample that fails goes to the back. */
static bool give_to_overdue(const struct choice *choice, struct circle *circle, struct match *match)
{
    circle_find_overdue(circle, SAMPLE_SIZE, choice->request.now_ms);
    GQueue *overdue = &circle->overdue;
    int asked = 0;
    for (const GList *link = overdue->head; link && asked < SAMPLE_SIZE; link = link->next, asked++)
        if (give(choice, link->data, match))
            return true;
    while (asked-- > 0)
        g_queue_push_tail_link(overdue, g_queue_pop_head_link(overdue));
    return false;
}

/* The heap's first items are those nearest to their deadlines, more or less in order. */
static bool give_to_restless(const struct choice *choice, const struct circle *circle,
                             const struct classad *slot, struct match *match)
{
    g_autoptr(GArray) bids = g_array_new(false, false, sizeof(struct bid));
    for (guint i = 0; i < MIN(circle->by_deadline.count, SAMPLE_SIZE); i++) {
        struct bid bid = {.suitor = circle->by_deadline.items[i]};
        if (!is_restless(choice, bid.suitor))
            continue;
        bid.rank = rank_of(choice, bid.suitor, slot);
        if (bid.rank > worst_rank(choice, bid.suitor))
            g_array_append_val(bids, bid);
    }
    return give_to_highest(choice, bids, match);
}

static void add_bid(const struct choice *choice, struct suitor *suitor, const struct classad *slot,
                    GArray *bids)
{
    g_array_append_vals(bids, &(struct bid){suitor, rank_of(choice, suitor, slot)}, 1);
}

static struct suitor *fan_at(const struct heap *fans, guint index)
{
    return fans && index < fans->count ? ((const struct fan *)fans->items[index])->suitor : NULL;
}

/* The oldest jobs, and some of the keenest of `fans`, which may be NULL. */
static void give_to_best_of_sample(const struct choice *choice, const struct circle *circle,
                                   const struct heap *fans, const struct classad *slot,
                                   struct match *match)
{
    g_autoptr(GArray) bids = g_array_new(false, false, sizeof(struct bid));
    for (const GList *link = circle->by_age.head; link && bids->len < SAMPLE_SIZE;
         link = link->next)
        add_bid(choice, link->data, slot, bids);
    for (guint i = 0; i < SAMPLE_SIZE && fan_at(fans, i); i++)
        add_bid(choice, fan_at(fans, i), slot, bids);
    give_to_highest(choice, bids, match);
}

static int64_t places_on(const struct slot *slot, const struct suitor *suitor)
{
    const struct resources *want = &suitor->job->lane->class->shape.per_node;
    struct resources free = slot_room(slot).free;
    int64_t places = slot->open_cores / suitor->circle->cores;
    for (size_t i = 0; i < G_N_ELEMENTS(free.amount); i++)
        if (want->amount[i] > 0)
            places = MIN(places, free.amount[i] / want->amount[i]);
    return MAX(places, 0);
}

/* A full farm still has idle cores, where memory has run out or START is false, so only the places
 * that a job such as the first could take count. With many slots to pick from, it needs no help. */
static bool is_scarce(const struct choice *choice, const struct suitor *first)
{
    const struct farm *farm = choice->farm;
    int64_t lacking = first->circle->by_age.length;
    if (lacking == 1 || lacking > farm->open_cores / first->circle->cores)
        return lacking > 1;
    AUTO_ROWS rows = {0};
    classad_rows_add_common(&rows, &farm->open, homes_of(choice, first));
    struct job_class *class = first->job->lane->class;
    if (class->is_settled && classad_rows_count(&rows, ROOMY_SLOT_LIMIT) > ROOMY_SLOT_LIMIT) {
        classad_rows_intersect(&rows, classes_roomy(choice->request.classes, class));
        if (classad_rows_count(&rows, ROOMY_SLOT_LIMIT) > ROOMY_SLOT_LIMIT)
            return false;
    }
    int roomy_slots = 0;
    CLASSAD_ROWS_EACH(row, &rows) {
        int64_t places = places_on(farm->by_row->pdata[row], first);
        lacking -= places;
        roomy_slots += places > 0;
        if (lacking <= 0 || roomy_slots > ROOMY_SLOT_LIMIT)
            return false;
    }
    return true;
}

static void choose(const struct choice *choice, const struct suitor *first, struct match *match)
{
    struct circle *circle = first->circle;
    if (give_to_overdue(choice, circle, match) || first->is_overdue)
        return;
    const struct classad *slot = farm_slot_ad(choice->farm, match->placement.slot);
    const struct heap *fans = circle_fans(circle, match->placement.slot->row);
    const struct suitor *fan = fan_at(fans, 0);
    if ((!fan || fan->due_ms == NEVER) && give_to_restless(choice, circle, slot, match))
        return;
    bool fan_will_do = fan && circle->by_age.length > SAMPLE_SIZE &&
                       rank_of(choice, fan, slot) >= rank_of(choice, first, slot);
    if (!fan_will_do || !give(choice, fan, match))
        give_to_best_of_sample(choice, circle, fan_will_do ? fans : NULL, slot, match);
}

bool choice_reconsider(const struct choice *choice, struct match *match)
{
    const struct suitor *first = match->job->suitor;
    if (!first || !first->circle->tastes_differ || !is_scarce(choice, first))
        return true;
    if (!catch_up_on_surveys(choice, first->circle))
        return false;
    choose(choice, first, match);
    return true;
}
