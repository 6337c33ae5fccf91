#include "negotiator/core/matcher.h"

#include "negotiator/core/gangs/muster.h"
#include "negotiator/core/pairing.h"
#include "negotiator/core/toll.h"

/* A group with less of its allocation than this takes any place, even one that strands cores. What
 * the whole pool lacks is allowed for, or stranding would keep a group short, and so go on. */
static const double CHOOSY_FROM = 0.9;

struct matcher {
    struct matcher_setup is;
    struct turns turns;
    bool stirred;
    int64_t retry_ms; /* for jobs that time alone may let start */
    int64_t cycle_ms; /* when the next pass begins in cycle mode; else NEVER */

    int *budget; /* of the matcher_next() under way */
    uint64_t pass_number;
    bool in_pass;
    enum phase phase;
    struct classad_rows rows; /* open when the pass began, and ever since */
    bool rows_are_whole;      /* no other row can have opened */
    int64_t matches;          /* ever */
    bool some_made_way;       /* in this pass, rather than strand cores or go far from data */
    bool round_had_news;      /* so that allocating again may give another result */
    struct lineup lineup;     /* of the latest match that had one */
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
        .lineup.nodes = g_array_new(false, false, sizeof(struct placement)),
        .retry_ms = NEVER,
        .cycle_ms = settings->mode == MODE_CYCLE ? now_ms : NEVER,
    };
    return matcher;
}

static void end_pass(struct matcher *matcher)
{
    for (const GList *link = matcher->hopeless.head; link; link = link->next) {
        struct lane *lane = link->data;
        lane->passed_over |= lane->failed_at_match < matcher->matches;
    }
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
    g_array_unref(matcher->lineup.nodes);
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

uint64_t matcher_passes(const struct matcher *matcher)
{
    return matcher->pass_number - matcher->in_pass;
}

const struct turns *matcher_turns(const struct matcher *matcher)
{
    return &matcher->turns;
}

double matcher_thin_mib(const struct matcher *matcher)
{
    bool pairs =
        matcher->cycle_ms == NEVER && matcher->is.farm->settings->negotiator.avoid_stranding;
    return pairs ? waiting_thinnest_mib(matcher->is.waiting) : 0;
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

static bool may_lend(const struct matcher *matcher)
{
    const struct farm *farm = matcher->is.farm;
    return (waiting_has_borrowers(matcher->is.waiting) || farm_may_lend_to_any(farm)) &&
           classad_rows_any(&farm->kept);
}

static bool may_find_match(const struct matcher *matcher)
{
    return !waiting_is_empty(matcher->is.waiting) &&
           (matcher->phase == PHASE_DEBTS || classad_rows_any(&matcher->rows) || may_lend(matcher));
}

static void begin_pass(struct matcher *matcher, int64_t now_ms)
{
    if (matcher->cycle_ms != NEVER)
        matcher->cycle_ms = now_ms + matcher->is.farm->settings->negotiator.interval_ms;
    matcher->stirred = matcher->some_made_way = false;
    matcher->retry_ms = NEVER;
    matcher->in_pass = matcher->rows_are_whole = true;
    matcher->pass_number++;
    classad_rows_copy(&matcher->rows, &matcher->is.farm->open);
    lingering_call_back(matcher->is.lingering);
    begin_round(matcher, PHASE_DEBTS);
}

static void end_debts(struct matcher *matcher)
{
    matcher->phase = PHASE_ALLOCATIONS;
    if (!may_find_match(matcher))
        return;
    for (size_t i = 0; i < matcher->is.groups->all->len; i++)
        ((struct group *)matcher->is.groups->all->pdata[i])->unusable = 0;
    begin_round(matcher, PHASE_ALLOCATIONS);
}

static void end_round(struct matcher *matcher)
{
    if (matcher->phase == (matcher->some_made_way ? PHASE_LAST_RESORT : PHASE_LEFTOVERS))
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
    if (submitter_is_benched(lane->submitter, now_ms))
        matcher->retry_ms = MIN(matcher->retry_ms, lane->submitter->principal->benched_until_ms);
    lane->submitter->group->unusable += lane->class->weight * lane->jobs.count;
    matcher->round_had_news = true;
    lane->failed_at_match = matcher->matches;
    lane_set_aside(lane, &matcher->hopeless);
}

static bool is_known_to_fail(const struct matcher *matcher, const struct job_class *class)
{
    return class->failed_in_pass == matcher->pass_number ||
           (class->failed_at_version == matcher->is.farm->version && !class->changes_unseen) ||
           !concurrency_allows(matcher->is.concurrency, class->limits);
}

static struct placement_request request_for(struct matcher *matcher, struct turn turn,
                                            int64_t now_ms, struct match *match)
{
    *match = (struct match){.job = heap_first(&turn.lane->jobs)};
    return (struct placement_request){
        .job = match->job->ad,
        .class = turn.lane->class,
        .classes = matcher->is.classes,
        .rows = &matcher->rows,
        .thin_mib = matcher_thin_mib(matcher),
        .allowance = turn.allowance,
        .now_ms = now_ms,
    };
}

static enum placement_outcome place_in_kept(struct farm *farm, struct placement_request request,
                                            const struct classad_rows *rows,
                                            struct placement *placement)
{
    request.rows = rows;
    request.may_take_kept = true;
    return place_job(farm, &request, placement);
}

static enum placement_outcome borrow(struct farm *farm, const struct placement_request *request,
                                     struct placement *placement)
{
    AUTO_ROWS lenders = {0};
    placement_find_lenders(farm, request->class, request->now_ms, &lenders);
    placement->borrowed = true;
    return place_in_kept(farm, *request, &lenders, placement);
}

static enum placement_outcome line_up(struct matcher *matcher,
                                      const struct placement_request *request, struct match *match)
{
    const struct debt *debt = lane_debt(match->job->lane);
    const struct classad_rows *held = debt && debt->muster ? &debt->muster->rows : NULL;
    enum placement_outcome outcome = lineup_find(matcher->is.farm, request, held, &matcher->lineup);
    if (outcome == PLACED) {
        match->lineup = &matcher->lineup;
        match->placement = g_array_index(matcher->lineup.nodes, struct placement, 0);
    }
    return outcome;
}

static bool may_idle_for_data(const struct matcher *matcher)
{
    return matcher->is.farm->settings->negotiator.idle_for_locality;
}

/* NULL where jobs must take what they are given: room that was owed, or that would go unused. */
static struct lingering *lingering_now(const struct matcher *matcher)
{
    bool must_take = matcher->phase == PHASE_DEBTS ||
                     (matcher->phase == PHASE_LAST_RESORT && !may_idle_for_data(matcher));
    return must_take ? NULL : matcher->is.lingering;
}

static bool is_turned_down(const struct matcher *matcher, const struct match *match, int64_t now_ms)
{
    struct lingering *lingering = lingering_now(matcher);
    if (!lingering || lingering_accepts(lingering, match->job, match->placement.slot, now_ms))
        return false;
    lingering_stand_aloof(lingering, match->job, now_ms);
    return true;
}

static enum placement_outcome pass_over_aloof(struct matcher *matcher)
{
    matcher->some_made_way |= !may_idle_for_data(matcher);
    return may_idle_for_data(matcher) ? PLACE_NOWHERE : PLACE_TOO_COSTLY;
}

static enum placement_outcome reconsider(struct matcher *matcher, struct placement_request request,
                                         struct match *match)
{
    struct choice choice = {matcher->is.farm, matcher->is.concurrency,       lingering_now(matcher),
                            request,          matcher->phase == PHASE_DEBTS, matcher->budget};
    return choice_reconsider(&choice, match) ? PLACED : PLACE_UNDECIDED;
}

static bool makes_way(struct matcher *matcher, const struct lane *lane, int64_t now_ms)
{
    const struct group *group = lane->submitter->group, *pool = groups_root(matcher->is.groups);
    double filled = fmin(pool->subtree_usage.weight / pool->subtree_allocation, 1);
    bool does = matcher->phase != PHASE_LAST_RESORT && matcher->phase != PHASE_REGROUP &&
                group->usage.weight >= CHOOSY_FROM * filled * group->allocation &&
                pairing_has_haven(matcher->is.farm, matcher->is.classes, lane->class,
                                  matcher_thin_mib(matcher), now_ms);
    matcher->some_made_way |= does;
    return does;
}

static enum placement_outcome find_place(struct matcher *matcher, struct turn turn,
                                         const struct placement_request *request,
                                         struct match *match)
{
    enum placement_outcome outcome = place_job(matcher->is.farm, request, &match->placement);
    if (outcome == PLACED && match->placement.strands &&
        makes_way(matcher, turn.lane, request->now_ms))
        return PLACE_TOO_COSTLY;
    if (outcome == PLACE_NOWHERE)
        outcome = borrow(matcher->is.farm, request, &match->placement);
    return outcome == PLACED && is_turned_down(matcher, match, request->now_ms) ? PLACE_UNDECIDED
                                                                                : outcome;
}

static enum placement_outcome after_toll(struct matcher *matcher, enum placement_outcome outcome,
                                         const struct job *job, const struct classad_effort *before,
                                         int64_t now_ms)
{
    bool offends = (outcome == PLACED ? toll_inspect : toll_charge)(matcher->is.farm->toll, job,
                                                                    before, now_ms);
    return offends ? PLACE_NOWHERE : outcome;
}

static enum placement_outcome try_turn(struct matcher *matcher, struct turn turn, int64_t now_ms,
                                       struct match *match)
{
    struct job_class *class = turn.lane->class;
    if (is_known_to_fail(matcher, class) || submitter_is_benched(turn.lane->submitter, now_ms))
        return PLACE_NOWHERE;
    if (turn.lane->is_aloof && lingering_now(matcher))
        return pass_over_aloof(matcher);
    if (class->weight > turn.allowance + WEIGHT_TOLERANCE && !class->alternatives)
        return PLACE_TOO_COSTLY;
    struct placement_request request = request_for(matcher, turn, now_ms, match);
    struct classad_effort before = *matcher->is.farm->toll->effort;
    enum placement_outcome outcome = class->is_gang ? line_up(matcher, &request, match)
                                                    : find_place(matcher, turn, &request, match);
    if (outcome == PLACE_NOWHERE) {
        class->failed_in_pass = matcher->pass_number;
        class->failed_at_version = matcher->rows_are_whole ? matcher->is.farm->version : 0;
    }
    outcome = after_toll(matcher, outcome, match->job, &before, now_ms);
    return outcome == PLACED && !match->placement.borrowed ? reconsider(matcher, request, match)
                                                           : outcome;
}

/* No open slot has more cores than this. */
static int64_t widest_opening(const struct matcher *matcher)
{
    if (classad_rows_count(&matcher->rows, FEW_SLOTS) > FEW_SLOTS)
        return INT64_MAX;
    int64_t widest = 0;
    CLASSAD_ROWS_EACH(row, &matcher->rows)
        widest = MAX(widest, ((struct slot *)matcher->is.farm->by_row->pdata[row])->open_cores);
    return widest;
}

/* Where one lane has failed, many may be about to; choosing each in its turn would be quadratic. */
static void give_up_on_the_too_wide(struct matcher *matcher, const struct group *group,
                                    int64_t now_ms)
{
    int64_t widest = widest_opening(matcher);
    for (guint i = group->submitters->len; i-- > 0;) {
        const struct submitter *submitter = group->submitters->pdata[i];
        for (struct lane *lane; (lane = submitter_first_lane(submitter));) {
            const struct job_class *class = lane->class;
            bool too_wide = class->shape_is_fixed && !class->alternatives &&
                            class->shape.per_node.amount[RESOURCE_CPUS] > widest &&
                            !placement_may_borrow(matcher->is.farm, class);
            if (!too_wide && !is_known_to_fail(matcher, class) &&
                !submitter_is_benched(submitter, now_ms))
                break;
            give_up_on(matcher, lane, now_ms);
        }
    }
}

static bool take_turn(struct matcher *matcher, int64_t now_ms, struct match *match)
{
    struct turn turn = turns_next(&matcher->turns, matcher->phase, now_ms);
    if (!turn.lane) {
        end_round(matcher);
        return false;
    }
    enum placement_outcome outcome = try_turn(matcher, turn, now_ms, match);
    if (outcome == PLACE_NOWHERE) {
        give_up_on(matcher, turn.lane, now_ms);
        give_up_on_the_too_wide(matcher, turn.lane->submitter->group, now_ms);
    }
    if (outcome == PLACE_TOO_COSTLY) {
        turn.lane->passed_over = true; /* an allowance too may come a little at a time */
        lane_set_aside(turn.lane, &matcher->held_back);
    }
    return outcome == PLACED;
}

static struct debt *next_debt(const struct matcher *matcher, int64_t now_ms)
{
    const GPtrArray *debts = matcher->is.debts->all;
    int64_t widest = debts->len > 0 ? widest_opening(matcher) : 0;
    struct standing best = {0};
    for (guint i = 0; i < debts->len; i++) {
        const struct debt *debt = debts->pdata[i];
        if (debt->failed_in_pass == matcher->pass_number || debt_jobs_due(debt) == 0 ||
            (debt->lane->class->shape.per_node.amount[RESOURCE_CPUS] > widest &&
             !classad_rows_any(&debt->ready) && !debt->lane->class->is_gang))
            continue;
        struct standing standing = turns_standing(&matcher->turns, debt->lane, now_ms);
        if (!best.lane || standing_before(&standing, &best))
            best = standing;
    }
    return best.lane ? lane_debt(best.lane) : NULL;
}

/* Room that is all there, and that will not have the job after all, is no use to hold. */
static void release_ready_holds(struct matcher *matcher, struct debt *debt)
{
    CLASSAD_ROWS_EACH(row, &debt->ready) {
        const struct slot *slot = matcher->is.farm->by_row->pdata[row];
        debts_release(matcher->is.debts, slot->hold);
        matcher_stir(matcher);
    }
}

static enum placement_outcome place_debtor(struct matcher *matcher, struct debt *debt,
                                           struct placement_request *request, struct match *match)
{
    struct farm *farm = matcher->is.farm;
    request->may_take_kept =
        place_in_kept(farm, *request, &debt->ready, &match->placement) == PLACED;
    if (request->may_take_kept)
        return PLACED;
    release_ready_holds(matcher, debt);
    return place_job(farm, request, &match->placement);
}

static bool pay_debt(struct matcher *matcher, int64_t now_ms, struct match *match)
{
    struct debt *debt = next_debt(matcher, now_ms);
    if (!debt) {
        end_debts(matcher);
        return false;
    }
    struct turn turn = {debt->lane, debt_allowance(matcher->is.debts, debt)};
    enum placement_outcome outcome = PLACE_TOO_COSTLY;
    double least_weight = turn.lane->class->alternatives ? 0 : debt->weight;
    if (least_weight <= turn.allowance + WEIGHT_TOLERANCE &&
        !submitter_is_benched(turn.lane->submitter, now_ms)) {
        struct classad_effort before = *matcher->is.farm->toll->effort;
        struct placement_request request = request_for(matcher, turn, now_ms, match);
        outcome = turn.lane->class->is_gang ? line_up(matcher, &request, match)
                                            : place_debtor(matcher, debt, &request, match);
        outcome = after_toll(matcher, outcome, match->job, &before, now_ms);
        if (outcome == PLACED)
            outcome = reconsider(matcher, request, match);
    }
    if (outcome != PLACED && outcome != PLACE_UNDECIDED)
        debt->failed_in_pass = matcher->pass_number;
    return outcome == PLACED;
}

static void count_match(struct matcher *matcher, const struct match *match)
{
    match->job->lane->submitter->group->matches++;
    matcher->matches++;
    matcher->round_had_news = true;
    /* A slot that has shrunk may now suit a job that it did not, as with Cpus <= 4. */
    matcher->stirred |= matcher->hopeless.length > 0;
}

bool matcher_next(struct matcher *matcher, int *budget, int64_t now_ms, struct match *match)
{
    if (matcher_due_ms(matcher) > now_ms || !waiting_sort(matcher->is.waiting, budget, now_ms))
        return false;
    if (matcher->in_pass)
        classad_rows_intersect(&matcher->rows, &matcher->is.farm->open);
    else
        begin_pass(matcher, now_ms);
    matcher->budget = budget;
    while (matcher->in_pass && *budget > 0) {
        --*budget;
        if (!may_find_match(matcher)) {
            end_pass(matcher);
            break;
        }
        struct classad_effort before = *matcher->is.farm->toll->effort;
        bool found = (matcher->phase == PHASE_DEBTS ? pay_debt : take_turn)(matcher, now_ms, match);
        *budget -= toll_work_since(matcher->is.farm->toll, &before);
        if (found) {
            count_match(matcher, match);
            return true;
        }
    }
    return false;
}
