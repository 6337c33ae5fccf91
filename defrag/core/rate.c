/* rate.c: drains machines at a fixed rate, whether or not anyone waits, as HTCondor does.
 *
 * Every DEFRAG_INTERVAL it lists the slots, cancels the drains that have done enough, and begins
 * new ones. Each of the three is a request that is answered a page at a time. */
#include <math.h>

#include "classad/eval.h"
#include "defrag/core/policy.h"

#define REASON "Defrag"

static const double MS_PER_HOUR = 3600.0 * MS_PER_S;

enum stage {
    STAGE_RESTING,
    STAGE_LISTING,
    STAGE_CANCELLING,
    STAGE_DRAINING,
};

struct candidate {
    char *machine;
    double rank;
};

struct rate {
    enum stage stage;
    double credit; /* drains that the rate has earned; only a fraction of one is carried over */
    GHashTable *draining, *whole; /* sets of machines */
    GArray *candidates;
    GPtrArray *to_cancel, *to_drain;
};

static void candidate_clear(void *candidate)
{
    g_free(((struct candidate *)candidate)->machine);
}

static void *create(void)
{
    struct rate *rate = g_new(struct rate, 1);
    *rate = (struct rate){
        .draining = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .whole = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .candidates = g_array_new(false, false, sizeof(struct candidate)),
        .to_cancel = g_ptr_array_new_with_free_func(g_free),
        .to_drain = g_ptr_array_new_with_free_func(g_free),
    };
    g_array_set_clear_func(rate->candidates, candidate_clear);
    return rate;
}

static void destroy(void *state)
{
    struct rate *rate = state;
    g_hash_table_unref(rate->draining);
    g_hash_table_unref(rate->whole);
    g_array_unref(rate->candidates);
    g_ptr_array_unref(rate->to_cancel);
    g_ptr_array_unref(rate->to_drain);
    g_free(rate);
}

static void consider(const struct defrag *defrag, const struct classad *slot, int64_t now_ms)
{
    const struct defrag_settings *settings = defrag->settings;
    struct rate *rate = defrag->state;
    struct classad_env env = {.my = slot, .now_s = whole_seconds(now_ms)};
    bool draining = classad_boolean_of(slot, "Draining", false);
    bool ours = draining && g_str_equal(classad_string_of(slot, "DrainReason", ""), REASON);
    bool cancelled = ours && classad_is_true(classad_eval(settings->cancel_requirements, env));
    bool whole = classad_is_true(classad_eval(settings->whole_machine, env));
    bool eligible =
        !draining && !whole && classad_is_true(classad_eval(settings->requirements, env));
    double rank = eligible ? classad_number_or(classad_eval(settings->rank, env), 0) : 0;

    const char *machine = classad_string_of(slot, "Machine", "");
    if (cancelled)
        g_ptr_array_add(rate->to_cancel, g_strdup(machine));
    if (draining && !cancelled)
        g_hash_table_add(rate->draining, g_strdup(machine));
    if (whole)
        g_hash_table_add(rate->whole, g_strdup(machine));
    if (eligible)
        g_array_append_vals(rate->candidates,
                            &(struct candidate){g_strdup(machine), isnan(rank) ? 0 : rank}, 1);
}

static int compare_ranks(gconstpointer left, gconstpointer right)
{
    const struct candidate *a = left, *b = right;
    return (a->rank < b->rank) - (a->rank > b->rank);
}

static bool is_at_limit(GHashTable *machines, int64_t most)
{
    return most >= 0 && g_hash_table_size(machines) >= most;
}

static void choose(const struct defrag *defrag)
{
    const struct defrag_settings *settings = defrag->settings;
    struct rate *rate = defrag->state;
    rate->credit += settings->machines_per_hour * (double)settings->interval_ms / MS_PER_HOUR;
    double allowed = floor(rate->credit + 1e-9);
    rate->credit -= allowed;
    if (is_at_limit(rate->whole, settings->max_whole_machines))
        return;
    g_array_sort(rate->candidates, compare_ranks);
    for (guint i = 0; i < rate->candidates->len && rate->to_drain->len < allowed &&
                      !is_at_limit(rate->draining, settings->max_concurrent);
         i++) {
        const char *machine = g_array_index(rate->candidates, struct candidate, i).machine;
        if (g_hash_table_add(rate->draining, g_strdup(machine)))
            g_ptr_array_add(rate->to_drain, g_strdup(machine));
    }
}

static GPtrArray *machines_in_hand(const struct rate *rate)
{
    return rate->stage == STAGE_CANCELLING ? rate->to_cancel : rate->to_drain;
}

static void ask(struct defrag *defrag, GBytes *cursor)
{
    const struct rate *rate = defrag->state;
    struct selection selection = selection_create();
    selection.cursor = cursor ? g_bytes_ref(cursor) : NULL;
    if (rate->stage == STAGE_LISTING) {
        struct query_message query = {QUERY_PARENT_SLOTS, selection, g_ptr_array_new()};
        defrag_send(defrag, (struct message){MESSAGE_QUERY, .query = query});
        return;
    }
    const GPtrArray *machines = machines_in_hand(rate);
    for (guint i = 0; i < machines->len; i++)
        g_ptr_array_add(selection.owners, g_strdup(machines->pdata[i]));
    struct drain_message drain = {
        .schedule = rate->stage == STAGE_CANCELLING ? DRAIN_CANCEL
                                                    : DRAIN_GRACEFUL + defrag->settings->schedule,
        .selection = selection,
        .deadline_ms = NEVER,
        .start = classad_expr_retain(defrag->settings->draining_start),
        .reason = g_strdup(REASON),
        .resume = true,
        .lapses = true,
    };
    defrag_send(defrag, (struct message){MESSAGE_DRAIN, .drain = drain});
}

/* A request without names would be about every machine, so it is skipped. */
static void end_stage(struct defrag *defrag)
{
    struct rate *rate = defrag->state;
    if (rate->stage == STAGE_LISTING) {
        choose(defrag);
        note(&defrag->notes, LOG_LEVEL_INFO,
             "%u machines are whole; %u drains are cancelled and %u begin, which makes %u",
             g_hash_table_size(rate->whole), rate->to_cancel->len, rate->to_drain->len,
             g_hash_table_size(rate->draining));
    }
    do
        rate->stage = rate->stage == STAGE_DRAINING ? STAGE_RESTING : rate->stage + 1;
    while (rate->stage != STAGE_RESTING && machines_in_hand(rate)->len == 0);
    if (rate->stage != STAGE_RESTING)
        ask(defrag, NULL);
}

static void receive(struct defrag *defrag, const struct message *message, int64_t now_ms)
{
    struct rate *rate = defrag->state;
    if (message->kind == MESSAGE_FAILURE)
        rate->stage = STAGE_RESTING;
    if (message->kind != MESSAGE_PAGE || rate->stage == STAGE_RESTING)
        return;
    for (guint i = 0; rate->stage == STAGE_LISTING && i < message->page.ads->len; i++)
        consider(defrag, message->page.ads->pdata[i], now_ms);
    if (message->page.cursor)
        ask(defrag, message->page.cursor);
    else
        end_stage(defrag);
}

static void work(struct defrag *defrag, int64_t now_ms)
{
    struct rate *rate = defrag->state;
    defrag->work_ms = now_ms + defrag->settings->interval_ms;
    if (rate->stage != STAGE_RESTING)
        return;
    g_hash_table_remove_all(rate->draining);
    g_hash_table_remove_all(rate->whole);
    g_array_set_size(rate->candidates, 0);
    g_ptr_array_set_size(rate->to_cancel, 0);
    g_ptr_array_set_size(rate->to_drain, 0);
    rate->stage = STAGE_LISTING;
    ask(defrag, NULL);
}

/* The first look waits for an interval, so that restarts do not raise the rate. */
static void begin(struct defrag *defrag, int64_t now_ms)
{
    ((struct rate *)defrag->state)->stage = STAGE_RESTING;
    defrag->work_ms = now_ms + defrag->settings->interval_ms;
}

const struct policy rate_policy = {"rate", create, destroy, begin, receive, work};
