/* room.c: why no machine takes a job, now or ever. */
#include <inttypes.h>
#include <math.h>

#include "negotiator/core/why/blame.h"
#include "negotiator/core/why/inquest.h"
#include "negotiator/core/why/remedy.h"

enum {
    OBSTACLES_NAMED = 4,
    SIDE_OBSTACLES_NAMED = 2, /* of machines that have room, where others would take the job */
    HOLDS_NAMED = 3,
};

#define STILL_NO_ROOM "It must then still wait for room."

/* A job that need only wait is not advised to do without much. */
static const double MODEST_EFFORT = 3;

static struct slot *slot_at(const struct inquest *inquest, size_t row)
{
    return inquest->negotiator->farm->by_row->pdata[row];
}

/* Ever */

static bool are_all_sizes(const GPtrArray *obstacles)
{
    for (guint i = 0; i < obstacles->len; i++)
        if (((const struct obstacle *)obstacles->pdata[i])->kind != OBSTACLE_SIZE)
            return false;
    return true;
}

bool inquest_has_room(const struct inquest *inquest, const struct classad *job,
                      const struct slot *slot)
{
    const struct farm *farm = inquest->negotiator->farm;
    struct room room = slot_room(slot);
    struct shape shape;
    return shape_of_job(job, slot->ad, farm->kinds, inquest->now_ms, &shape, NULL) &&
           shape_fits(&shape, &room, inquest->now_ms);
}

/* What the remedy removes is in the way too, even if it is not what rules out the most. */
static void blame_what_is_cured(const struct census *census, const struct remedy *remedy,
                                struct answer *answer)
{
    struct meeting meeting = census_meeting(census, &(struct outlook){.slot = remedy->slot});
    g_autoptr(GArray) obstacles = obstacles_find(&meeting);
    for (guint i = 0; i < obstacles->len; i++)
        blame(census, obstacle_at(obstacles, i), answer);
}

void inquest_mismatch(const struct inquest *inquest)
{
    struct farm *farm = inquest->negotiator->farm;
    struct answer *answer = inquest->answer;
    OWNED(census) *census =
        census_take(farm, inquest->job->ad, &farm->advertised, WHEN_EMPTY, inquest->now_ms);
    g_autoptr(GPtrArray) chief = census_chief_obstacles(census, OBSTACLES_NAMED);
    if (are_all_sizes(chief))
        answer_reason(answer, "too_large", "fits no machine in the pool");
    else
        answer_reason(answer, "requirements", "matches no machine in a pool of %" PRId64,
                      census->machines);
    for (guint i = 0; i < chief->len; i++)
        blame(census, chief->pdata[i], answer);
    if (answer->is_public)
        return;
    OWNED(remedy) *remedy = remedy_find(census, INFINITY);
    if (!remedy) {
        answer_foresee(answer, "No small change would start it: it needs another kind of machine.");
        return;
    }
    blame_what_is_cured(census, remedy, answer);
    remedy_propose(remedy, farm->kinds, answer);
    answer_foresee(answer, "%s would then take it%s.", slot_host(remedy->slot),
                   inquest_has_room(inquest, remedy->job, remedy->slot) ? " at once"
                                                                        : ", once it has room");
}

/* Now */

/* Each home is in the first of these that applies. */
struct homes {
    struct classad_rows ready, draining, resting, held, full;
};

static void homes_finish(struct homes *homes)
{
    classad_rows_finish(&homes->ready);
    classad_rows_finish(&homes->draining);
    classad_rows_finish(&homes->resting);
    classad_rows_finish(&homes->held);
    classad_rows_finish(&homes->full);
}

static void sort_homes(const struct inquest *inquest, struct homes *homes)
{
    struct farm *farm = inquest->negotiator->farm;
    CLASSAD_ROWS_EACH(row, inquest->homes) {
        struct slot *slot = slot_at(inquest, row);
        struct resources unclaimed = slot_unclaimed(slot);
        bool would_fit = resources_fit(&inquest->class->shape.per_node, &unclaimed);
        if (classad_rows_has(&farm->open, row) && inquest_has_room(inquest, inquest->job->ad, slot))
            classad_rows_add(&homes->ready, row);
        else if (slot->machine->drain)
            classad_rows_add(&homes->draining, row);
        else if (would_fit && classad_rows_has(&farm->resting, row))
            classad_rows_add(&homes->resting, row);
        else
            classad_rows_add(would_fit && slot->hold ? &homes->held : &homes->full, row);
    }
    struct classad_query matches = {classes_condition(inquest->negotiator->classes),
                                    inquest->class->ad, .now_s = whole_seconds(inquest->now_ms)};
    AUTO_ROWS fussy = {0}; /* when they are partly taken */
    classad_rows_copy(&fussy, &homes->ready);
    farm_refresh(farm, &homes->ready);
    classad_table_keep_true(farm->table, &matches, &homes->ready);
    classad_rows_remove_all(&fussy, &homes->ready);
    classad_rows_add_all(&homes->full, &fussy);
}

/* "node1", or "3 machines, such as node1". */
static struct phrase hosts_phrase(const struct inquest *inquest, const struct classad_rows *rows)
{
    int64_t count = count_hosts(inquest->negotiator->farm, rows);
    const char *first = slot_host(slot_at(inquest, classad_rows_next(rows, 0)));
    return count == 1 ? phrase_of("%s", first)
                      : phrase_of("%" PRId64 " machines (such as %s)", count, first);
}

static void tell_lingering(const struct inquest *inquest, enum locality sights, int64_t until_ms)
{
    static const char *const places[] = {"machine", "rack", "rack group"};
    struct answer *answer = inquest->answer;
    answer_reason(answer, "locality", "waits for a place nearer its data");
    answer_add(answer->details, "As it asked, it holds out for its %s for another %s.",
               places[sights],
               duration_words((double)(until_ms - inquest->now_ms) / MS_PER_S).text);
    answer_add(answer->proposals, "have it wait no longer");
    for (int level = 0; level < PLACE_COUNT; level++)
        if (classad_get(inquest->job->ad, locality_words[level].wait))
            classad_set_integer(answer->job_changes, locality_words[level].wait, 0);
}

static void tell_ready(const struct inquest *inquest, const struct classad_rows *ready)
{
    struct negotiator *negotiator = inquest->negotiator;
    struct answer *answer = inquest->answer;
    int64_t until_ms, cycle_ms = matcher_due_ms(negotiator->matcher);
    enum locality sights =
        lingering_sights(negotiator->lingering, inquest->job, inquest->now_ms, &until_ms);
    answer_add(answer->details, "There is room for it on %s.", hosts_phrase(inquest, ready).text);
    if (sights < LOCALITY_REMOTE) {
        tell_lingering(inquest, sights, until_ms);
        return;
    }
    if (submitter_is_benched(inquest->submitter, inquest->now_ms)) {
        int64_t left_ms = inquest->submitter->principal->benched_until_ms - inquest->now_ms;
        answer_reason(answer, "costly",
                      "waits because its submitter's expressions are costly to evaluate");
        answer_foresee(
            answer, "It is tried again in %s; simpler Requirements and Rank would spare it that.",
            duration_words((double)left_ms / MS_PER_S).text);
    } else if (negotiator->setup.settings->negotiator.mode == MODE_CYCLE &&
               cycle_ms > inquest->now_ms) {
        answer_reason(answer, "cycle", "waits for the negotiator's next cycle");
        answer_add(answer->proposals, "have an administrator set NEGOTIATOR_MODE = event");
        answer_add(answer->settings, "NEGOTIATOR_MODE = event");
        answer_foresee(answer, "Otherwise the cycle begins in %s.",
                       duration_words((double)(cycle_ms - inquest->now_ms) / MS_PER_S).text);
    } else {
        answer_reason(answer, "ready", "can start");
        answer_foresee(
            answer,
            "Nothing need change: it starts at the next match, unless others take the room.");
    }
    inquest_rivals(inquest, false);
}

/* The kind of which the slot lacks the greatest part, and what part it has. */
static double least_part(const struct inquest *inquest, const struct resources *free, int *kind)
{
    const struct resources *wanted = &inquest->class->shape.per_node;
    double least = INFINITY;
    for (int i = 0; i < inquest->negotiator->farm->kinds->count; i++) {
        double part =
            wanted->amount[i] ? (double)free->amount[i] / (double)wanted->amount[i] : INFINITY;
        *kind = part < least ? i : *kind;
        least = fmin(least, part);
    }
    return least;
}

/* "3 of the 8 cores". */
static struct phrase part_phrase(const struct inquest *inquest, const struct resources *free)
{
    int kind = RESOURCE_CPUS;
    least_part(inquest, free, &kind);
    int64_t wanted = inquest->class->shape.per_node.amount[kind];
    return phrase_of("%" PRId64 " of the %s", MIN(free->amount[kind], wanted),
                     amount_phrase(inquest->negotiator->farm->kinds, kind, wanted).text);
}

static void tell_full(const struct inquest *inquest, const struct classad_rows *full)
{
    const struct slot *nearest = NULL;
    double best = 0;
    CLASSAD_ROWS_EACH(row, full) {
        struct room room = slot_room(slot_at(inquest, row));
        double part = least_part(inquest, &room.free, &(int){0});
        nearest = part > best && part < 1 ? slot_at(inquest, row) : nearest;
        best = part < 1 ? fmax(best, part) : best;
    }
    struct answer *answer = inquest->answer;
    answer_reason(answer, "busy", "waits for room");
    answer_add(answer->details, "It could run on %s, but running jobs leave no room.",
               hosts_phrase(inquest, full).text);
    struct room room = nearest ? slot_room(nearest) : (struct room){0};
    if (nearest)
        answer_add(answer->details, "  The nearest, %s, has %s that it asks for.",
                   slot_host(nearest), part_phrase(inquest, &room.free).text);
}

static void tell_hold(const struct inquest *inquest, const struct hold *hold, bool is_for_it)
{
    struct resources unclaimed = slot_unclaimed(hold->slot);
    struct words when =
        words_of(", and the rest is expected in %s",
                 duration_words((double)(hold->expected_ms - inquest->now_ms) / MS_PER_S).text);
    bool is_known =
        !hold->preempts && hold->expected_ms > inquest->now_ms && hold->expected_ms != NEVER;
    answer_add(inquest->answer->details, "%s for %s on %s, which has %s so far%s.",
               hold->preempts ? "Jobs are being evicted" : "Room is being gathered",
               is_for_it ? "it" : "a job like it", slot_host(hold->slot),
               part_phrase(inquest, &unclaimed).text, is_known ? when.text : "");
}

/* True if some of the room is for this job. */
static bool tell_gathering(const struct inquest *inquest)
{
    const struct lane *lane = inquest->job->lane;
    const struct debt *debt = lane ? lane_debt(lane) : NULL;
    if (!debt || debt->rooms == 0)
        return false;
    int64_t ahead = (int64_t)heap_count_before(&lane->jobs, inquest->job, (size_t)debt->rooms);
    if (ahead < debt->rooms)
        answer_reason(inquest->answer, "gathering", "waits while room is made for it");
    int named = 0;
    for (const GList *link = debt->holds.head; link && named++ < HOLDS_NAMED; link = link->next)
        tell_hold(inquest, link->data, ahead < debt->rooms);
    return ahead < debt->rooms;
}

static bool is_lendable(const struct inquest *inquest, const struct hold *hold)
{
    return hold->obstructed && !inquest->class->evictable;
}

static void tell_held(const struct inquest *inquest, const struct classad_rows *held,
                      bool may_propose)
{
    struct answer *answer = inquest->answer;
    const struct hold *hold = slot_at(inquest, classad_rows_next(held, 0))->hold;
    CLASSAD_ROWS_EACH(row, held)
        hold = is_lendable(inquest, hold) ? hold : slot_at(inquest, row)->hold;
    answer_reason(answer, "kept", "waits because the free room is kept for a larger job");
    answer_add(answer->details,
               "There would be room on %s, but it is being gathered for a job of %s.",
               hosts_phrase(inquest, held).text,
               count_words(hold->room.amount[RESOURCE_CPUS], "core").text);
    if (!may_propose || !is_lendable(inquest, hold))
        return;
    answer_add(answer->proposals, "let it be evicted when that room is needed");
    classad_set_boolean(answer->job_changes, "Evictable", true);
    answer_foresee(answer, "%s would then lend it the room at once.", slot_host(hold->slot));
}

static void tell_draining(const struct inquest *inquest, const struct classad_rows *draining,
                          bool is_all)
{
    AUTO_ROWS roomy = {0};
    CLASSAD_ROWS_EACH(row, draining) {
        struct resources unclaimed = slot_unclaimed(slot_at(inquest, row));
        if (resources_fit(&inquest->class->shape.per_node, &unclaimed))
            classad_rows_add(&roomy, row);
    }
    const struct classad_rows *named = classad_rows_any(&roomy) ? &roomy : draining;
    if (named == draining && !is_all)
        return;
    struct answer *answer = inquest->answer;
    const struct slot *slot = slot_at(inquest, classad_rows_next(named, 0));
    answer_reason(answer, "draining", "waits because the machines that would take it are draining");
    answer_add(answer->details, "A drain keeps it off %s: %s", hosts_phrase(inquest, named).text,
               slot->machine->drain->reason);
    if (!is_all)
        return;
    answer_add(answer->proposals, "have an administrator end the drain of %s", slot_host(slot));
    answer_add(answer->commands, "croft drain --cancel %s", shell_phrase(slot->machine->name).text);
    answer_foresee(answer, named == &roomy ? "There is room for it there." : STILL_NO_ROOM);
}

/* Idle cores are what a submitter sees, and wonders at. */
static void tell_of_open_slots(const struct inquest *inquest, bool may_propose)
{
    struct farm *farm = inquest->negotiator->farm;
    AUTO_ROWS roomy = {0};
    CLASSAD_ROWS_EACH(row, &farm->open)
        if (inquest_has_room(inquest, inquest->job->ad, slot_at(inquest, row)))
            classad_rows_add(&roomy, row);
    OWNED(census) *unwilling =
        census_take(farm, inquest->job->ad, &roomy, AS_IT_IS, inquest->now_ms);
    g_autoptr(GPtrArray) chief = census_chief_obstacles(unwilling, SIDE_OBSTACLES_NAMED + 1);
    if (chief->len > 0)
        answer_add(inquest->answer->details, "There is room on %s, but no match.",
                   count_words(unwilling->machines, "machine").text);
    for (guint i = 0; i < MIN(chief->len, SIDE_OBSTACLES_NAMED); i++)
        blame(unwilling, chief->pdata[i], inquest->answer);
    if (chief->len > SIDE_OBSTACLES_NAMED)
        answer_add(inquest->answer->details, "Other clauses are in the way there too.");
    if (!may_propose || inquest->answer->is_public)
        return;
    OWNED(census) *open =
        census_take(farm, inquest->job->ad, &farm->open, AS_IT_IS, inquest->now_ms);
    OWNED(remedy) *remedy = remedy_find(open, MODEST_EFFORT);
    if (!remedy)
        return;
    remedy_propose(remedy, farm->kinds, inquest->answer);
    answer_foresee(inquest->answer,
                   "%s would then take it at once; as it is, it must wait for room.",
                   slot_host(remedy->slot));
}

static void tell_crowded(const struct inquest *inquest, const struct homes *homes)
{
    struct answer *answer = inquest->answer;
    bool has_proposal = answer->proposals->len > 0, is_gathering = tell_gathering(inquest);
    if (is_gathering) {
        answer_foresee(answer, "Nothing need change: it starts as soon as the room is there.");
        return;
    }
    answer_foresee(answer,
                   has_proposal
                       ? STILL_NO_ROOM
                       : "Nothing need change: it starts when its turn comes and there is room.");
    if (classad_rows_any(&homes->full))
        tell_full(inquest, &homes->full);
    if (classad_rows_any(&homes->held))
        tell_held(inquest, &homes->held, !has_proposal);
    if (classad_rows_any(&homes->resting)) {
        answer_reason(answer, "resting", "waits for a machine that has just refused a job");
        answer_add(answer->details, "After a refusal, no job goes to %s for a moment.",
                   hosts_phrase(inquest, &homes->resting).text);
    }
    if (classad_rows_any(&homes->draining))
        tell_draining(inquest, &homes->draining,
                      classad_rows_count(&homes->draining, SIZE_MAX) ==
                          classad_rows_count(inquest->homes, SIZE_MAX));
    tell_of_open_slots(inquest, answer->proposals->len == 0);
    if (!has_proposal)
        inquest_rivals(inquest, answer->proposals->len == 0);
}

void inquest_room(const struct inquest *inquest, bool is_barred)
{
    __attribute__((cleanup(homes_finish))) struct homes homes = {0};
    sort_homes(inquest, &homes);
    if (!classad_rows_any(&homes.ready))
        tell_crowded(inquest, &homes);
    else if (!is_barred)
        tell_ready(inquest, &homes.ready);
}
