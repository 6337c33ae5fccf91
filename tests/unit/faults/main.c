/* Small random pools under random faults. CROFT_FAULTS=FIRST-LAST chooses other seeds, for a long
 * search or to look into a failure; --verbose then tells the faults and the daemons' logs. */
#include <inttypes.h>

#include "tests/unit/faults/storm.h"

static const char *const sight_names[SIGHT_COUNT] = {
    [SIGHT_LEASE_LAPSED] = "leases ran out",
    [SIGHT_RESULT_WAITED] = "results waited for their machine to come back",
    [SIGHT_RESULT_DESTROYED] = "results were destroyed by a crash",
    [SIGHT_STALE_REPORT] = "reports were of an older attempt",
    [SIGHT_WRITES_LOST] = "claims were lost before their commit",
    [SIGHT_UNACKNOWLEDGED_JOB] = "jobs were queued but never acknowledged",
    [SIGHT_REMOVED_WHILE_RUNNING] = "records were of a job removed while it ran",
    [SIGHT_HELD_WHILE_RUNNING] = "records were of a job held while it ran",
};

static void add_report(struct storm_report *total, const struct storm_report *report)
{
    total->injected += report->injected;
    total->starts += report->starts;
    for (int sight = 0; sight < SIGHT_COUNT; sight++)
        total->sights[sight] += report->sights[sight];
}

static void test_invariants_hold(void)
{
    guint64 first = 1, last = 300;
    bool chosen = world_seeds_chosen("CROFT_FAULTS", &first, &last);
    struct storm_report total = {0};
    for (guint64 seed = first; seed <= last; seed++) {
        struct storm_report report = storm_play((uint32_t)seed);
        add_report(&total, &report);
        if (report.faults) {
            g_test_message("CROFT_FAULTS=%" PRIu64 " fails:\n%s", seed, report.faults);
            g_test_fail();
        }
        g_free(report.faults);
    }
    g_test_message("%" PRId64 " faults, %" PRId64 " starts", total.injected, total.starts);
    for (int sight = 0; sight < SIGHT_COUNT; sight++) {
        g_test_message("%" PRId64 " %s", total.sights[sight], sight_names[sight]);
        g_assert_true(chosen || total.sights[sight] > 0);
    }
}

static uint32_t digest_of(uint32_t seed)
{
    struct storm_report report = storm_play(seed);
    g_free(report.faults);
    return report.digest;
}

/* With another storm between the two, so that nothing is where it was in memory. */
static void test_runs_repeat(void)
{
    guint64 first = 1, last = 12;
    world_seeds_chosen("CROFT_FAULTS", &first, &last);
    uint32_t digest = digest_of((uint32_t)first);
    for (guint64 seed = first; seed <= last; seed++) {
        uint32_t next = digest_of((uint32_t)seed + 1);
        if (digest_of((uint32_t)seed) != digest || next == digest)
            g_error("CROFT_FAULTS=%" PRIu64 " does not repeat, or is like the next", seed);
        digest = next;
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/faults/invariants-hold", test_invariants_hold);
    g_test_add_func("/faults/runs-repeat", test_runs_repeat);
    return g_test_run();
}
