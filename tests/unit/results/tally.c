/* Stories told to a tally, on one machine of 100 cores that groups a and b share equally. */
#include "tools/simulator/results/tally.h"

#include "tools/simulator/results/histogram.h"
#include "tools/simulator/results/series.h"
#include "tools/simulator/results/shapes.h"

enum {
    GROUP_A = 1,
    GROUP_B = 2,
    CORES = 100,
    START_S = 1000000,
    HOUR_S = 3600,
};

struct stage {
    struct classad_context *context;
    struct workload workload;
    struct tally *tally;
    struct observer observer;
    GPtrArray *present; /* struct simulated_job; one that waits has no weight */
    int64_t now_ms;
    struct results *results;
};

static void begin(struct stage *stage, UNUSED const void *unused)
{
    stage->context = classad_context_create(0);
    stage->workload.queue_names = g_ptr_array_new();
    stage->workload.skipped = g_array_new(false, false, sizeof(struct skipped));
    stage->tally = tally_create(&stage->workload);
    stage->observer = tally_observer(stage->tally);
    stage->present = g_ptr_array_new_with_free_func(g_free);
    stage->now_ms = (int64_t)START_S * MS_PER_S;

    OWNED(classad) *facts = classad_create(stage->context);
    struct machine_description machine = {"node", {{CORES}}, .facts = facts};
    g_autoptr(GArray) machines = g_array_new(false, false, sizeof machine);
    g_array_append_val(machines, machine);
    const struct simulated_group tree[] = {
        {"<none>", -1, CORES, 0, true}, {"a", 0, 50, 50, true}, {"b", 0, 50, 50, true}};
    g_autoptr(GArray) groups = g_array_new(false, false, sizeof *tree);
    g_array_append_vals(groups, tree, G_N_ELEMENTS(tree));
    stage->observer.began(stage->tally,
                          &(struct simulated_farm){machines, groups, CORES, CORES, stage->now_ms});
}

static void clean_up(struct stage *stage, UNUSED const void *unused)
{
    results_destroy(stage->results);
    tally_destroy(stage->tally);
    g_ptr_array_unref(stage->present);
    g_ptr_array_unref(stage->workload.queue_names);
    g_array_unref(stage->workload.skipped);
    classad_context_destroy(stage->context);
}

static struct simulated_job *arrive(struct stage *stage, int group, int64_t cpus)
{
    struct simulated_job *job = g_new(struct simulated_job, 1);
    *job = (struct simulated_job){.arrival = {.queue = -1, .real_wait_ms = -1},
                                  .nodes = 1,
                                  .queued_ms = stage->now_ms,
                                  .group = group,
                                  .cpus = cpus};
    g_ptr_array_add(stage->present, job);
    stage->observer.arrived(stage->tally, job);
    return job;
}

static struct simulated_job *start(struct stage *stage, struct simulated_job *job)
{
    job->portion.amount[RESOURCE_CPUS] = job->cpus;
    job->weight = (double)job->cpus;
    job->started_ms = stage->now_ms;
    stage->observer.started(stage->tally, job);
    return job;
}

static void meet(struct stage *stage, struct simulated_job *job, enum job_fate fate)
{
    stage->observer.met_fate(stage->tally, job, fate, stage->now_ms);
    job->weight = 0;
    job->queued_ms = stage->now_ms;
    if (fate != FATE_EVICTED)
        g_ptr_array_remove(stage->present, job);
}

static void pass(struct stage *stage, int64_t seconds)
{
    struct stretch stretch = {.from_ms = stage->now_ms, .to_ms = stage->now_ms + seconds * 1000};
    for (size_t i = 0; i < stage->present->len; i++)
        stretch.busy_cores += (int64_t)((struct simulated_job *)stage->present->pdata[i])->weight;
    stretch.idle_cores[IDLE_FRAGMENTED] = CORES - stretch.busy_cores;
    stage->observer.passed(stage->tally, &stretch);
    stage->now_ms = stretch.to_ms;
}

static void pass_hours(struct stage *stage, int64_t hours)
{
    pass(stage, hours * HOUR_S);
}

static void finish(struct stage *stage)
{
    while (stage->present->len > 0) {
        struct simulated_job *job = stage->present->pdata[0];
        meet(stage, job, job->weight > 0 ? FATE_RUNNING : FATE_WAITING);
    }
    stage->results = tally_results(stage->tally);
}

static const struct cohort *group(const struct stage *stage, int index)
{
    return &g_array_index(stage->results->groups, struct group_result, index).own;
}

static const struct cohort *shape(const struct stage *stage, int index)
{
    return &g_array_index(stage->results->shapes, struct cohort, index);
}

static void test_adds_up(struct stage *stage, UNUSED const void *unused)
{
    struct simulated_job *first = start(stage, arrive(stage, GROUP_A, 40));
    struct simulated_job *second = arrive(stage, GROUP_B, 10);
    second->arrival.real_wait_ms = 130000;
    meet(stage, arrive(stage, GROUP_B, 200), FATE_MISFIT);
    pass(stage, 100);
    meet(stage, first, FATE_COMPLETED);
    start(stage, second);
    pass(stage, 900);
    finish(stage);

    const struct results *results = stage->results;
    g_assert_cmpint(results->busy_core_s, ==, 13000);
    g_assert_cmpint(results->idle_core_s[IDLE_FRAGMENTED], ==, 87000);
    g_assert_cmpfloat(group(stage, GROUP_A)->share, ==, 0.04);
    g_assert_cmpfloat(group(stage, GROUP_B)->quota_share, ==, 0.5);
    g_assert_cmpfloat_with_epsilon(
        g_array_index(results->groups, struct group_result, 0).subtree_share, 0.13, 1e-12);
    g_assert_cmpfloat(g_array_index(results->machines, struct machine_result, 0).busy_share, ==,
                      0.13);
    g_assert_cmpint(group(stage, GROUP_B)->misfits, ==, 1);
    g_assert_cmpint(group(stage, GROUP_B)->waits.count, ==, 1);
    g_assert_cmpfloat(results->realism.errors.median_s, ==, 30);
}

static void test_eviction(struct stage *stage, UNUSED const void *unused)
{
    struct simulated_job *job = start(stage, arrive(stage, GROUP_A, 8));
    pass(stage, 100);
    meet(stage, job, FATE_EVICTED);
    pass(stage, 30);
    start(stage, job);
    pass(stage, 200);
    meet(stage, job, FATE_COMPLETED);
    pass_hours(stage, 2);
    finish(stage);

    const struct cohort *a = group(stage, GROUP_A);
    g_assert_cmpint(a->evictions, ==, 1);
    g_assert_cmpfloat(a->lost_core_s, ==, 800);
    g_assert_cmpfloat(a->core_s, ==, 2400);
    g_assert_cmpfloat(a->waits.longest_s, ==, 30);
    g_assert_cmpfloat(a->drought_s, ==, 0);
}

static void test_shut_out(struct stage *stage, UNUSED const void *unused)
{
    start(stage, arrive(stage, GROUP_A, CORES));
    pass_hours(stage, 1);
    arrive(stage, GROUP_B, 8);
    pass_hours(stage, 2);
    finish(stage);

    g_assert_false(group(stage, GROUP_A)->starved);
    g_assert_true(group(stage, GROUP_B)->starved);
    g_assert_true(shape(stage, 0)->starved);
    g_assert_cmpfloat(group(stage, GROUP_B)->drought_from_s, ==, 3900);
    g_assert_cmpfloat(group(stage, GROUP_B)->drought_s, ==, 6900);
}

static void test_short_droughts(struct stage *stage, UNUSED const void *unused)
{
    for (int round = 0; round < 4; round++) {
        struct simulated_job *job = arrive(stage, GROUP_B, 8);
        pass_hours(stage, 1);
        start(stage, job);
        pass(stage, 120);
        meet(stage, job, FATE_COMPLETED);
    }
    finish(stage);
    g_assert_false(group(stage, GROUP_B)->starved);
    g_assert_cmpfloat(group(stage, GROUP_B)->drought_s, ==, 3300);
}

static void test_trickle(struct stage *stage, UNUSED const void *unused)
{
    for (int i = 0; i < 100; i++)
        arrive(stage, GROUP_B, 1);
    for (int i = 0; i < 20; i++) {
        struct simulated_job *job = start(stage, stage->present->pdata[0]);
        pass(stage, 600);
        meet(stage, job, FATE_COMPLETED);
    }
    finish(stage);
    g_assert_true(group(stage, GROUP_B)->starved);
}

static void test_long_line(struct stage *stage, UNUSED const void *unused)
{
    for (int i = 0; i < 10; i++)
        arrive(stage, GROUP_A, 50);
    arrive(stage, GROUP_A, 1);
    for (int i = 0; i < 10; i++) {
        struct simulated_job *job = start(stage, stage->present->pdata[0]);
        pass_hours(stage, 1);
        meet(stage, job, FATE_COMPLETED);
    }
    finish(stage);
    g_assert_cmpfloat(shape(stage, 0)->waits.longest_s, ==, 36000);
    g_assert_false(shape(stage, 0)->starved);
    g_assert_false(group(stage, GROUP_A)->starved);
}

static void test_overtaken(struct stage *stage, UNUSED const void *unused)
{
    arrive(stage, GROUP_A, 8);
    pass(stage, 1);
    for (int i = 0; i < 50; i++)
        start(stage, arrive(stage, GROUP_A, 1));
    pass_hours(stage, 2);
    finish(stage);
    g_assert_false(group(stage, GROUP_A)->starved);
    g_assert_false(shape(stage, 0)->starved);
    g_assert_true(shape(stage, 1)->starved);
}

static void test_modest_demand(struct stage *stage, UNUSED const void *unused)
{
    start(stage, arrive(stage, GROUP_A, 2));
    arrive(stage, GROUP_A, 2);
    arrive(stage, 0, 1); /* The root has no quota of its own. */
    pass_hours(stage, 5);
    finish(stage);
    g_assert_false(group(stage, GROUP_A)->starved);
    g_assert_false(group(stage, 0)->starved);
}

static void test_histogram(void)
{
    for (int64_t wait_s = 0; wait_s < INT64_C(1) << 50; wait_s += wait_s / 300 + 1) {
        struct histogram histogram = {0};
        histogram_add(&histogram, 0);
        histogram_add(&histogram, wait_s);
        histogram_add(&histogram, 2 * wait_s + 1);
        struct waits waits = histogram_waits(&histogram);
        double error_s = wait_s < 128 ? 0 : 0.008 * (double)wait_s;
        g_assert_cmpfloat_with_epsilon(waits.median_s, (double)wait_s, error_s + 1e-9);
        g_assert_cmpfloat(waits.longest_s, ==, (double)(2 * wait_s + 1));
        histogram_clear(&histogram);
    }
}

static void test_series(void)
{
    struct series stepwise = {0}, at_once = {0};
    for (int64_t end_s = 7; end_s <= 700000; end_s += 7)
        series_extend(&stepwise, end_s, end_s <= 70000 ? 3 : 5);
    series_extend(&at_once, 70000, 3);
    series_extend(&at_once, 700000, 5);
    g_assert_cmpmem(&stepwise, sizeof stepwise, &at_once, sizeof at_once);
    g_assert_cmpint(series_total_core_s(&stepwise), ==, 3360000);

    g_autoptr(GArray) means = series_means(&stepwise);
    g_assert_cmpuint(means->len, <=, SERIES_MOST_STEPS);
    g_assert_cmpfloat(g_array_index(means, double, 0), ==, 3);
    g_assert_cmpfloat(g_array_index(means, double, means->len - 1), ==, 5);
}

static void test_shape_names(void)
{
    const struct simulated_job small = {.cpus = 3, .memory_mib = 500};
    const struct simulated_job large = {.cpus = 4, .memory_mib = 4096};
    const struct simulated_job huge = {.cpus = RESOURCE_AMOUNT_LIMIT, .memory_mib = INT64_MAX};
    g_assert_cmpint(shape_class_of(&small), ==, shape_class_of(&large));
    g_assert_cmpint(shape_class_of(&huge), ==, SHAPE_CLASS_COUNT - 1);

    struct shape_range range = {0};
    shape_range_include(&range, &large);
    g_autofree char *alone = shape_range_name(&range);
    shape_range_include(&range, &small);
    g_autofree char *together = shape_range_name(&range);
    g_assert_cmpstr(alone, ==, "4 cores, 4 GB");
    g_assert_cmpstr(together, ==, "3-4 cores, 500 MB-4 GB");
}

static void add_story(const char *path, void (*story)(struct stage *, const void *))
{
    g_test_add(path, struct stage, NULL, begin, story, clean_up);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_story("/results/core-time-adds-up", test_adds_up);
    add_story("/results/an-eviction-loses-its-stay", test_eviction);
    add_story("/results/a-group-shut-out-starves", test_shut_out);
    add_story("/results/short-droughts-do-not-add-up", test_short_droughts);
    add_story("/results/a-trickle-is-starvation", test_trickle);
    add_story("/results/a-long-moving-line-is-not", test_long_line);
    add_story("/results/an-overtaken-shape-starves-in-a-fed-group", test_overtaken);
    add_story("/results/nobody-is-due-more-than-demand-or-quota", test_modest_demand);
    g_test_add_func("/results/quantiles-keep-their-bound", test_histogram);
    g_test_add_func("/results/series-coarsen-without-loss", test_series);
    g_test_add_func("/results/shapes-are-named-for-their-jobs", test_shape_names);
    return g_test_run();
}
