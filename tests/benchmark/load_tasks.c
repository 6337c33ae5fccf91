#include "tests/benchmark/load_tasks.h"

#include <inttypes.h>

#include "classad/eval.h"
#include "common/daemon/daemon.h"
#include "startd/ranges/depot.h"

enum {
    OUTPUT_BYTES = 1000
};

struct player {
    struct claim_id id;
    int64_t job_serial;
    int64_t serial;
    bool has_finished; /* and waits until its last result is safe */
};

struct bay {
    struct startd *startd;
    const struct wire *wire;
    struct link *const *link;
    void (*after_ending)(void *arg);
    void *arg;
    struct depot *depot;
    struct event *turn; /* payloads work there, and so never amid the core's actions */
    GArray *players;
};

static struct player *find(const struct bay *bay, struct claim_id id)
{
    for (guint i = 0; i < bay->players->len; i++)
        if (claim_id_equal(g_array_index(bay->players, struct player, i).id, id))
            return &g_array_index(bay->players, struct player, i);
    return NULL;
}

static void add_result(const struct player *player, struct range range, GArray *results)
{
    struct task_output output = {
        g_strdup_printf("%" PRId64 ".%" PRId64 ".out", player->job_serial, range.first),
        OUTPUT_BYTES, 0};
    struct result result = {RESULT_DONE, range.first, range.count,
                            .outputs = g_array_append_val(output_array_create(), output)};
    g_array_append_val(results, result);
}

static void speak(struct bay *bay, struct player *player, const GArray *done, int64_t wanted)
{
    AUTO_MESSAGE message = {MESSAGE_RANGES,
                            .ranges = ranges_message_create(player->id, ++player->serial)};
    for (guint i = 0; done && i < done->len; i++)
        add_result(player, g_array_index(done, struct range, i), message.ranges.results);
    if (player->has_finished)
        add_result(player, (struct range){0}, message.ranges.results);
    message.ranges.wanted = player->has_finished ? 0 : wanted;
    depot_hear_pilot(bay->depot, &message.ranges, daemon_now_ms());
    event_active(bay->turn, 0, 0);
}

static bool end(struct bay *bay, struct claim_id id, enum claim_outcome outcome)
{
    const struct player *player = find(bay, id);
    if (!player)
        return false;
    g_array_remove_index_fast(bay->players, player - (struct player *)bay->players->data);
    char *reason = outcome == CLAIM_EVICTED ? (char *)"it was stopped" : NULL;
    startd_job_ended(bay->startd,
                     &(struct ended_message){id, daemon_now_ms(), outcome, .reason = reason});
    return true;
}

static void play(struct bay *bay, const struct ranges_message *answer)
{
    struct player *player = find(bay, answer->id);
    if (player && player->has_finished && answer->serial == player->serial)
        end(bay, answer->id, CLAIM_EXITED);
    else if (player && !player->has_finished && (answer->ranges->len > 0 || answer->is_exhausted)) {
        player->has_finished = answer->is_exhausted;
        speak(bay, player, answer->ranges, answer->ranges->len);
    }
}

static void send_letters(struct bay *bay)
{
    GArray *outbox = depot_outbox(bay->depot);
    for (guint i = 0; i < outbox->len; i++) {
        struct depot_letter letter = g_array_index(outbox, struct depot_letter, i);
        if (letter.is_for_pilot)
            play(bay, &letter.message.ranges);
        else if (*bay->link)
            link_send_message(*bay->link, bay->wire, &letter.message);
    }
    g_array_set_size(outbox, 0);
}

static void on_turn(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct bay *bay = arg;
    if (depot_due_ms(bay->depot) <= daemon_now_ms())
        depot_work(bay->depot, daemon_now_ms());
    send_letters(bay);
    daemon_wake_at(bay->turn, depot_due_ms(bay->depot));
    bay->after_ending(bay->arg);
}

struct bay *bay_create(struct event_base *base, struct startd *startd, const struct wire *wire,
                       struct link *const *link, void (*after_ending)(void *arg), void *arg)
{
    struct bay *bay = g_new(struct bay, 1);
    *bay = (struct bay){startd,
                        wire,
                        link,
                        after_ending,
                        arg,
                        depot_create(MS_PER_S),
                        evtimer_new(base, on_turn, bay),
                        g_array_new(false, false, sizeof(struct player))};
    return bay;
}

void bay_destroy(struct bay *bay)
{
    depot_destroy(bay->depot);
    event_free(bay->turn);
    g_array_unref(bay->players);
    g_free(bay);
}

bool bay_run(struct bay *bay, const struct claim_message *claim)
{
    if (task_role_of(claim->job) == TASK_ROLE_COUNT)
        return false;
    struct player player = {claim->id, classad_integer_of(claim->job, "TaskSerial", 0),
                            .has_finished =
                                !classad_boolean_of(claim->job, "TaskDrawsRanges", false)};
    g_array_append_val(bay->players, player);
    speak(bay, find(bay, claim->id), NULL, claim->portion.amount[RESOURCE_CPUS]);
    return true;
}

void bay_hear(struct bay *bay, struct message *message)
{
    if (message->kind == MESSAGE_WELCOME)
        depot_connected(bay->depot, daemon_now_ms());
    if (message->kind != MESSAGE_RANGES)
        return;
    depot_hear_negotiator(bay->depot, &message->ranges, daemon_now_ms());
    event_active(bay->turn, 0, 0);
}

void bay_precede(struct bay *bay, const struct message *message)
{
    if (message->kind == MESSAGE_ENDED)
        depot_claim_ended(bay->depot, message->ended.id);
}

bool bay_stop(struct bay *bay, struct claim_id id)
{
    return end(bay, id, CLAIM_EVICTED);
}
