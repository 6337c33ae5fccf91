#include "negotiator/core/matcher.h"

#include "negotiator/core/turns.h"

enum {
    HEIR_SORTING_BUDGET = 100
};

struct matcher {
    struct matcher_setup is;
    struct turns turns;
    bool stirred;
    int64_t retry_ms; /* for jobs that time alone may let start */
    int64_t cycle_ms; /* when the next pass begins in cycle mode; else NEVER */

    uint64_t pass_number;
    bool in_pass;
    enum phase phase;
    struct classad_rows rows; /* open when the pass began, and ever since */
    bool rows_are_whole;      /* no other row can have opened */
    bool round_had_news;      /* so that allocating again may give another result */
    GQueue hopeless;          /* lanes that nothing in this pass will take */
    GQueue held_back;         /* lanes beyond their allowance in this round */
};

struct matcher *matcher_create(struct matcher_setup setup, int64_t now_ms)
{
    const struct negotiator_settings *settings = &setup.farm->settings->negotiator;
    struct matcher *matcher = g_new(struct matcher, 1);
    *matcher = (struct matcher){
        .is = setup,
        .turns = {.groups = setup.groups,
                  .accounts = setup.accounts,
                  .group_sort = settings->group_sort,
                  .in_one_go = settings->mode == MODE_CYCLE,
                  .group_ad = classad_create(setup.farm->context)},
        .retry_ms = NEVER,
        .cycle_ms = settings->mode == MODE_CYCLE ? now_ms : NEVER,
    };
    return matcher;
}

static void end_pass(struct matcher *matcher)
{
    lanes_restore(&matcher->hopeless);
    lanes_restore(&matcher->held_back);
    matcher->in_pass = false;
}

void matcher_destroy(struct matcher *matcher)
{
    if (!matcher)
        return;
    end_pass(matcher);
    classad_release(matcher->turns.group_ad);
    classad_rows_finish(&matcher->rows);
    g_free(matcher);
}

void matcher_stir(struct matcher *matcher)
{
    matcher->stirred = true;
    matcher->rows_are_whole = false;
}

int64_t matcher_due_ms(const struct matcher *matcher)
{
    if (matcher->in_pass)
        return 0;
    if (matcher->cycle_ms != NEVER)
        return matcher->cycle_ms;
    return matcher->stirred ? 0 : matcher->retry_ms;
}

static void begin_round(struct matcher *matcher, enum phase phase)
{
    if (phase == PHASE_ALLOCATIONS)
        groups_allocate(matcher->is.groups, matcher->is.farm->weight.weight);
    lanes_restore(&matcher->held_back);
    matcher->phase = phase;
    matcher->turns.served = NULL;
    matcher->round_had_news = false;
}

static bool may_find_match(const struct matcher *matcher, const struct classad_rows *rows)
{
    return !waiting_is_empty(matcher->is.waiting) && classad_rows_next(rows, 0) != CLASSAD_NO_ROW;
}

static bool begin_pass(struct matcher *matcher, int64_t now_ms)
{
    if (matcher->cycle_ms != NEVER)
        matcher->cycle_ms = now_ms + matcher->is.farm->settings->negotiator.interval_ms;
    matcher->stirred = false;
    matcher->retry_ms = NEVER;
    if (!may_find_match(matcher, &matcher->is.farm->open))
        return false;
    matcher->in_pass = matcher->rows_are_whole = true;
    matcher->pass_number++;
    classad_rows_copy(&matcher->rows, &matcher->is.farm->open);
    for (size_t i = 0; i < matcher->is.groups->all->len; i++)
        ((struct group *)matcher->is.groups->all->pdata[i])->unusable = 0;
    begin_round(matcher, PHASE_ALLOCATIONS);
    return true;
}

static void end_round(struct matcher *matcher)
{
    if (matcher->phase == PHASE_LEFTOVERS)
        end_pass(matcher);
    else if (matcher->phase == PHASE_ALLOCATIONS && matcher->round_had_news)
        begin_round(matcher, PHASE_ALLOCATIONS);
    else
        begin_round(matcher, matcher->phase + 1);
}

static void give_up_on(struct matcher *matcher, struct lane *lane, int64_t now_ms)
{
    int64_t interval_ms = matcher->is.farm->settings->negotiator.interval_ms;
    if (lane->class->changes_unseen)
        matcher->retry_ms = MIN(matcher->retry_ms, now_ms + MAX(interval_ms, MS_PER_S));
    lane->submitter->group->unusable += lane->class->weight * lane->jobs.count;
    matcher->round_had_news = true;
    lane_set_aside(lane, &matcher->hopeless);
}

static bool is_known_to_fail(const struct matcher *matcher, const struct job_class *class)
{
    return class->failed_in_pass == matcher->pass_number ||
           (class->failed_at_version == matcher->is.farm->version && !class->changes_unseen) ||
           !concurrency_allows(matcher->is.concurrency, class->limits);
}

static enum placement_outcome try_turn(struct matcher *matcher, struct turn turn, int64_t now_ms,
                                       struct match *match)
{
    struct job_class *class = turn.lane->class;
    if (is_known_to_fail(matcher, class))
        return PLACE_NOWHERE;
    if (class->weight > turn.allowance + WEIGHT_TOLERANCE)
        return PLACE_TOO_COSTLY;
    match->job = heap_first(&turn.lane->jobs);
    struct placement_request request = {
        .job = match->job->ad,
        .class = class,
        .condition = classes_condition(matcher->is.classes),
        .rows = &matcher->rows,
        .allowance = turn.allowance,
        .now_ms = now_ms,
    };
    enum placement_outcome outcome = place_job(matcher->is.farm, &request, &match->placement);
    if (outcome == PLACE_NOWHERE) {
        class->failed_in_pass = matcher->pass_number;
        class->failed_at_version = matcher->rows_are_whole ? matcher->is.farm->version : 0;
    }
    return outcome;
}

static bool take_turn(struct matcher *matcher, int64_t now_ms, struct match *match)
{
    struct turn turn = turns_next(&matcher->turns, matcher->phase, now_ms);
    if (!turn.lane) {
        end_round(matcher);
        return false;
    }
    enum placement_outcome outcome = try_turn(matcher, turn, now_ms, match);
    if (outcome == PLACE_NOWHERE)
        give_up_on(matcher, turn.lane, now_ms);
    if (outcome == PLACE_TOO_COSTLY)
        lane_set_aside(turn.lane, &matcher->held_back);
    if (outcome != PLACED)
        return false;
    turn.lane->submitter->group->matches++;
    matcher->round_had_news = true;
    /* A slot that has shrunk may now suit a job that it did not, as with Cpus <= 4. */
    matcher->stirred |= matcher->hopeless.length > 0;
    return true;
}

bool matcher_next(struct matcher *matcher, int *budget, int64_t now_ms, struct match *match)
{
    if (matcher_due_ms(matcher) > now_ms || !waiting_sort(matcher->is.waiting, budget, now_ms))
        return false;
    classad_rows_intersect(&matcher->rows, &matcher->is.farm->open);
    if (matcher->in_pass && !may_find_match(matcher, &matcher->rows))
        end_pass(matcher);
    for (; *budget > 0; --*budget) {
        if (!matcher->in_pass && (matcher_due_ms(matcher) > now_ms || !begin_pass(matcher, now_ms)))
            return false;
        if (take_turn(matcher, now_ms, match)) {
            --*budget;
            return true;
        }
    }
    return false;
}

static bool is_reusable(const struct matcher *matcher, const struct placement *place,
                        int64_t age_ms)
{
    const struct slot *slot = place->slot;
    if (matcher->cycle_ms == NEVER || !classad_rows_has(&matcher->is.farm->open, slot->row))
        return false;
    struct room room = slot_room(slot);
    int64_t worklife_s = classad_integer_of(slot->ad, "ClaimWorklife", 0);
    return (worklife_s < 0 || whole_seconds(age_ms) < worklife_s) &&
           resources_shortfall(&place->portion, &room.free) < 0;
}

struct job *matcher_find_heir(struct matcher *matcher, struct submitter *submitter,
                              const struct placement *place, int64_t first_ms, int64_t now_ms)
{
    if (!is_reusable(matcher, place, now_ms - first_ms))
        return NULL;
    waiting_sort(matcher->is.waiting, &(int){HEIR_SORTING_BUDGET}, now_ms);
    OWNED(classad) *vacated = classad_create_on(place->slot->ad);
    slot_ad_set_resources(vacated, matcher->is.farm->kinds, &place->portion);
    const struct lane *best = NULL;
    for (const GList *link = submitter->all_lanes.head; link; link = link->next) {
        const struct lane *lane = link->data;
        struct classad_env env = {lane->class->ad, vacated, whole_seconds(now_ms)};
        if ((!best || lane_before(lane, best)) &&
            concurrency_allows(matcher->is.concurrency, lane->class->limits) &&
            classad_is_true(classad_eval(classes_condition(matcher->is.classes), env)))
            best = lane;
    }
    return best ? heap_first(&best->jobs) : NULL;
}
