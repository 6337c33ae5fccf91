/* Stories of a depot between one pilot and the negotiator. */
#include "startd/ranges/depot.h"

#include <inttypes.h>

static const struct claim_id CLAIM = {{5, 0}, 1};

/* `done` is the first unit of a range, or -1 for no result. */
static bool pilot_says(struct depot *depot, int64_t serial, int64_t wanted, int64_t done,
                       int64_t now_ms)
{
    AUTO_MESSAGE message = {MESSAGE_RANGES, .ranges = ranges_message_create(CLAIM, serial)};
    struct result result = {RESULT_DONE, done, .count = 1};
    message.ranges.wanted = wanted;
    if (done >= 0)
        g_array_append_val(message.ranges.results, result);
    return depot_hear_pilot(depot, &message.ranges, now_ms);
}

static void negotiator_gives(struct depot *depot, int64_t serial, int64_t from, int64_t to,
                             int64_t now_ms)
{
    AUTO_MESSAGE message = {MESSAGE_RANGES, .ranges = ranges_message_create(CLAIM, serial)};
    for (; from < to; from++)
        g_array_append_val(message.ranges.ranges, ((struct range){from, 1, from, g_strdup("")}));
    depot_hear_negotiator(depot, &message.ranges, now_ms);
}

static void expect(struct depot *depot, const char *wanted)
{
    g_autoptr(GString) text = g_string_new(NULL);
    GArray *outbox = depot_outbox(depot);
    for (guint i = 0; i < outbox->len; i++) {
        const struct depot_letter *letter = &g_array_index(outbox, struct depot_letter, i);
        const struct ranges_message *said = &letter->message.ranges;
        g_string_append_printf(text, "%s%s#%" PRId64, i ? "; " : "",
                               letter->is_for_pilot ? "pilot" : "up", said->serial);
        if (said->wanted)
            g_string_append_printf(text, " want %" PRId64, said->wanted);
        for (guint j = 0; j < said->ranges->len; j++)
            g_string_append_printf(text, " %" PRId64,
                                   g_array_index(said->ranges, struct range, j).first);
        for (guint j = 0; j < said->results->len; j++) {
            const struct result *result = &g_array_index(said->results, struct result, j);
            g_string_append_printf(text, " %s %" PRId64,
                                   result->kind == RESULT_DONE ? "done" : "back", result->first);
        }
    }
    g_array_set_size(outbox, 0);
    g_assert_cmpstr(text->str, ==, wanted);
}

static struct depot *stocked(void)
{
    struct depot *depot = depot_create(10000);
    depot_connected(depot, 0);
    pilot_says(depot, 0, 4, -1, 0);
    expect(depot, "up#0 want 8");
    negotiator_gives(depot, 0, 0, 8, 0);
    expect(depot, "pilot#0 0 1 2 3");
    return depot;
}

static void test_ranges_come_from_stock_and_results_go_in_batches(void)
{
    struct depot *depot = stocked();
    pilot_says(depot, 1, 1, 0, 5000);
    pilot_says(depot, 2, 1, 2, 6000);
    expect(depot, "pilot#0 4; pilot#0 5");
    g_assert_cmpint(depot_due_ms(depot), ==, 15000);
    depot_work(depot, 15000);
    expect(depot, "up#2 done 0 done 2");
    negotiator_gives(depot, 2, 0, 0, 15000);
    expect(depot, "pilot#2");
    pilot_says(depot, 3, 1, 1, 16000);
    expect(depot, "pilot#2 6; up#3 want 3 done 1");
    depot_destroy(depot);
}

static void test_unanswered_results_are_sent_again(void)
{
    struct depot *depot = stocked();
    pilot_says(depot, 1, 0, 0, 0);
    depot_work(depot, 10000);
    expect(depot, "up#1 done 0");
    depot_disconnected(depot);
    pilot_says(depot, 2, 1, 1, 11000);
    expect(depot, "pilot#0 4");
    depot_connected(depot, 12000);
    expect(depot, "up#2 done 0 done 1");
    depot_destroy(depot);
}

static void test_only_the_ranges_in_hand_are_lost_with_a_job(void)
{
    struct depot *depot = stocked();
    pilot_says(depot, 1, 0, 3, 0);
    depot_claim_ended(depot, CLAIM);
    expect(depot, "up#0 done 3 back 4 back 5 back 6 back 7");
    depot_destroy(depot);
}

static void test_a_flood_of_results_is_refused(void)
{
    struct depot *depot = depot_create(0);
    int64_t taken = 0;
    while (pilot_says(depot, taken + 1, 0, taken, 0))
        g_assert_cmpint(++taken, <, 1000000);
    depot_connected(depot, 0);
    g_assert_cmpuint(
        g_array_index(depot_outbox(depot), struct depot_letter, 0).message.ranges.results->len, ==,
        RANGES_LIMIT);
    depot_destroy(depot);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/depot/prefetches_and_batches",
                    test_ranges_come_from_stock_and_results_go_in_batches);
    g_test_add_func("/depot/sends_again", test_unanswered_results_are_sent_again);
    g_test_add_func("/depot/gives_back_its_stock",
                    test_only_the_ranges_in_hand_are_lost_with_a_job);
    g_test_add_func("/depot/refuses_a_flood", test_a_flood_of_results_is_refused);
    return g_test_run();
}
