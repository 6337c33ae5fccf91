/* The figures of the live view, gathered while the pool goes on. */
#include "negotiator/core/overview/overview.h"
#include "negotiator/core/survey.h"
#include "tests/unit/negotiator/stage.h"

static struct overview *overview_of(struct stage *stage)
{
    OWNED(tour) *tour = tour_create(stage->negotiator);
    struct overview *overview = NULL;
    while (!overview)
        overview = tour_step(tour, stage->now_ms);
    return overview;
}

/* With single quotes, which are easier to read in C. */
static char *text_of(const json_t *json)
{
    return g_strdelimit(json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY), "\"", '\'');
}

static char *pool_field(const struct overview *overview, const char *key)
{
    json_auto_t *pool = overview_pool(overview);
    return text_of(json_object_get(pool, key));
}

static char *column(const struct overview *overview, enum overview_list list, const char *key)
{
    json_auto_t *page = overview_page(overview, list, (struct page_range){.limit = 1000});
    json_auto_t *values = json_array();
    size_t i;
    json_t *row;
    json_array_foreach(json_object_get(page, "items"), i, row)
        json_array_append(values, json_object_get(row, key));
    return text_of(values);
}

static void expect_cores_to_add_up(const struct overview *overview)
{
    json_auto_t *pool = overview_pool(overview);
    json_int_t cores = json_integer_value(json_object_get(pool, "busy_cores"));
    const char *cause;
    json_t *idle;
    json_object_foreach(json_object_get(pool, "idle_cores"), cause, idle) {
        g_assert_cmpint(json_integer_value(idle), >=, 0);
        cores += json_integer_value(idle);
    }
    g_assert_cmpint(cores, ==, json_integer_value(json_object_get(pool, "cores")));
}

static void test_idle_cores_have_the_simulators_causes(void)
{
    OWNED(stage) *stage = stage_create("GROUP_NAMES = capped\nGROUP_QUOTA_capped = 0");
    stage_join(stage, N0, "Cpus = 8; Rack = 7", NULL, 0);
    stage_join(stage, N1, "Cpus = 8; Rack = \"r\"", NULL, 0);
    stage_submit(stage, USER1, "RequestMemory = 99000; Requirements = Machine == \"n0\"", 3);
    stage_submit(stage, USER1, "RequestCpus = 5; Requirements = Machine == \"n1\"", 2);
    stage_submit(stage, USER2, "AcctGroup = \"capped\"; AccountingGroup = \"capped.user2\"", 1);

    OWNED(overview) *overview = overview_of(stage);
    expect_text(column(overview, LIST_MACHINES, "idle_cores"),
                "[{'no_demand':4,'quota':1,'stranded':2},{'fragmented':3}]");
    expect_text(column(overview, LIST_RACKS, "name"), "['7','r']");
    int64_t surveyed[IDLE_CAUSE_COUNT] = {0};
    survey_idle_cores(stage->negotiator, false, stage->now_ms, surveyed);
    json_auto_t *pool = overview_pool(overview);
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        json_t *idle = json_object_get(json_object_get(pool, "idle_cores"), idle_cause_keys[cause]);
        g_assert_cmpint(json_integer_value(idle), ==, surveyed[cause]);
    }
    expect_text(pool_field(overview, "waiting_jobs"), "{'busy':3,'beyond_quota':1,'unexamined':0}");
}

static void test_a_reason_quotes_nothing_of_the_job(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 4; Requirements = TARGET.Project =!= \"hunter2\"", NULL, 0);
    stage_submit(stage, USER1, "Args = \"hunter2\"; Project = Args", 1);
    stage_submit(stage, USER1, "Requirements = Machine == \"hunter2\"", 1);
    stage_submit(stage, USER1, "RequestCpus = TARGET.Machine == \"hunter2\" ? 1 : \"x\"", 1);
    stage_submit(stage, USER1, "RequestCpus = 9", 1);

    OWNED(overview) *overview = overview_of(stage);
    expect_text(column(overview, LIST_WAITING, "details"),
                "[['A clause of the machines' policy rules out 1 machine.'],"
                "['A clause of the job's Requirements rules out 1 machine.'],"
                "['Its RequestCpus rules out 1 machine.'],"
                "['It asks for 9 cores, and the largest machine, n0, has 4.']]");
}

static void test_only_the_largest_kinds_are_explained(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    for (int cores = 2; cores < 122; cores++) {
        g_autofree char *request = g_strdup_printf("RequestCpus = %d", cores);
        stage_submit(stage, USER1, request, cores < 22 ? 1 : 2);
    }
    OWNED(overview) *overview = overview_of(stage);
    expect_text(pool_field(overview, "waiting_jobs"), "{'too_large':200,'unexamined':20}");
}

static void test_a_long_queue_and_a_large_farm_are_counted_once(void)
{
    OWNED(stage) *stage = stage_create("");
    for (peer_id peer = 1000; peer < 1450; peer++) {
        negotiator_connected(stage->negotiator, peer, "root", ROLE_ADMINISTRATOR);
        stage_join(stage, peer, "Cpus = 2", NULL, 0);
    }
    for (int cluster = 0; cluster < 6; cluster++)
        stage_submit(stage, USER1, "RequestCpus = 2", 1000);
    expect_act(USER1, ACTION_HOLD, JOB(6, 0), "");
    stage_leave(stage, 1000);

    OWNED(overview) *overview = overview_of(stage);
    expect_text(pool_field(overview, "jobs"), "{'waiting':5549,'running':450,'held':1,'ending':0}");
    expect_text(pool_field(overview, "machines"),
                "{'ready':449,'draining':0,'quarantined':0,'away':1}");
    expect_text(pool_field(overview, "busy_cores"), "898");
}

/* False if the tour was over before that many steps. */
static bool upset_tour_after(int steps)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 4", NULL, 0);
    stage_join(stage, N1, "Cpus = 2", NULL, 0);
    stage_submit(stage, USER1, "RequestCpus = 3", 3);
    stage_submit(stage, USER1, "RequestCpus = 5", 1);

    OWNED(tour) *tour = tour_create(stage->negotiator);
    OWNED(overview) *overview = NULL;
    int taken = 0;
    while (!(overview = tour_step(tour, stage->now_ms))) {
        if (++taken != steps)
            continue;
        stage_leave(stage, N1);
        expect_act(USER1, ACTION_REMOVE, JOB(2, 0), "");
        for (int more = 2; more < 5; more++)
            stage_join(stage, N0 + more, "Cpus = 16", NULL, 0);
    }
    expect_cores_to_add_up(overview);
    return taken >= steps;
}

static void test_a_tour_outlasts_what_it_has_seen(void)
{
    int steps = 1;
    while (upset_tour_after(steps))
        steps++;
    g_assert_cmpint(steps, >, 15);
}

static void test_names_stay_within_their_labels(void)
{
    OWNED(stage) *stage = stage_create("");
    g_autofree char *long_name = g_strnfill(300, 'r');
    const char *racks[] = {"a\\\"} 1\\nb\\\\", "\\377"};
    for (int i = 0; i < 4; i++) {
        g_autofree char *ad = i < 2 ? g_strdup_printf("Cpus = 1; Rack = \"%s\"", racks[i])
                                    : g_strdup_printf("Cpus = 1; Rack = \"%s%d\"", long_name, i);
        stage_join(stage, N0 + i, ad, NULL, 0);
    }
    OWNED(overview) *overview = overview_of(stage);
    g_autofree char *metrics = overview_metrics(overview);
    g_autofree char *wanted = g_strdup_printf("croft_rack_cores{rack=\"a\\\"} 1\\nb\\\\\"} 1\n"
                                              "croft_rack_cores{rack=\"\uFFFD\"} 1\n"
                                              "croft_rack_cores{rack=\"%.255s…\"} 2\n",
                                              long_name);
    g_assert_nonnull(strstr(metrics, wanted));
}

void add_overview_stories(void)
{
    g_test_add_func("/overview/idle-causes", test_idle_cores_have_the_simulators_causes);
    g_test_add_func("/overview/no-quoting", test_a_reason_quotes_nothing_of_the_job);
    g_test_add_func("/overview/largest-kinds", test_only_the_largest_kinds_are_explained);
    g_test_add_func("/overview/counted-once", test_a_long_queue_and_a_large_farm_are_counted_once);
    g_test_add_func("/overview/outlasts", test_a_tour_outlasts_what_it_has_seen);
    g_test_add_func("/overview/labels", test_names_stay_within_their_labels);
}
