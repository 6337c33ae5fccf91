/* When cron jobs run, and what the slots make of their output. */
#include "startd/core/cron.h"

#include "tests/unit/startd/rig.h"

#define JOB "STARTD_CRON_JOBLIST = a\nSTARTD_CRON_a_EXECUTABLE = /a\n"
#define EVERY_MINUTE JOB "STARTD_CRON_a_PERIOD = 1m\n"
#define STREAM JOB "STARTD_CRON_a_MODE = WaitForExit\n"
#define ONE_SHOT JOB "STARTD_CRON_a_MODE = OneShot\n"

/* The jobs' core beside a startd's. The stories are of the first job. */
struct bench {
    struct rig *rig;
    struct cron *cron;
    GString *log;
};

static void write_note(void *arg, UNUSED enum log_level level, const char *text)
{
    g_string_append_printf(arg, "%s\n", text);
}

static struct cron *cron_for(const struct bench *bench, struct cron *predecessor)
{
    const struct rig *rig = bench->rig;
    struct notes notes = {write_note, bench->log, LOG_LEVEL_INFO};
    return cron_create(&rig->settings->startd, rig->context, notes, predecessor, rig->now_ms);
}

static struct bench *bench_init(struct bench *bench, const char *config)
{
    *bench = (struct bench){rig_in_touch(config), .log = g_string_new(NULL)};
    bench->cron = cron_for(bench, NULL);
    return bench;
}

#define BENCH(config) bench_init(&(struct bench){0}, config)

static void bench_finish(struct bench *bench)
{
    if (!bench)
        return;
    cron_destroy(bench->cron);
    rig_destroy(bench->rig);
    g_string_free(bench->log, true);
}
DEFINE_OWNED(bench, bench_finish)

/* The orders not yet seen, up to that many seconds from the start, as "kill 90". */
static char *orders_until(const struct bench *bench, int64_t elapsed_s)
{
    struct rig *rig = bench->rig;
    GArray *outbox = cron_outbox(bench->cron);
    GString *story = g_string_new(NULL);
    int64_t end_ms = RIG_START_MS + elapsed_s * MS_PER_S;
    while (rig->now_ms <= end_ms) {
        cron_work(bench->cron, rig->now_ms);
        for (guint i = 0; i < outbox->len; i++)
            g_string_append_printf(
                story, "%s%s %d", story->len ? "; " : "",
                g_array_index(outbox, struct cron_order, i).kind == CRON_START ? "start" : "kill",
                (int)whole_seconds(rig->now_ms - RIG_START_MS));
        g_array_set_size(outbox, 0);
        rig->now_ms = cron_next_work_ms(bench->cron);
    }
    rig->now_ms = end_ms;
    return g_string_free(story, false);
}

#define ORDERS(bench, elapsed_s, story)                                                            \
    do {                                                                                           \
        g_autofree char *given = orders_until(bench, elapsed_s);                                   \
        g_assert_cmpstr(given, ==, story);                                                         \
    } while (0)

#define SLOT_HOLDS(bench, index, text)                                                             \
    g_assert_true(rig_holds((bench)->rig->slots->pdata[index], text))

/* A byte at a time, as a pipe might. */
static void print(const struct bench *bench, const char *text)
{
    for (; *text; text++)
        cron_heard(bench->cron, 0, text, 1, bench->rig->now_ms);
    cron_publish(bench->cron, bench->rig->core, bench->rig->now_ms);
}

static void end(const struct bench *bench, const char *fault)
{
    cron_ended(bench->cron, 0, fault, bench->rig->now_ms);
    cron_publish(bench->cron, bench->rig->core, bench->rig->now_ms);
}

/* The next run, which goes well. */
static void run(const struct bench *bench, const char *output)
{
    g_assert_cmpint(cron_next_work_ms(bench->cron), !=, NEVER);
    g_free(orders_until(bench, whole_seconds(cron_next_work_ms(bench->cron) - RIG_START_MS)));
    print(bench, output);
    end(bench, NULL);
}

static void reconfigure(struct bench *bench, const char *config)
{
    struct rig *rig = bench->rig;
    struct settings *old_settings = rig->settings;
    struct cron *old = bench->cron;
    rig->settings =
        settings_from_text(config, SETTINGS_SLOTS | SETTINGS_STARTD, rig->context, &rig->err);
    rig_restart(rig);
    bench->cron = cron_for(bench, old);
    cron_destroy(old);
    settings_destroy(old_settings);
    cron_publish(bench->cron, rig->core, rig->now_ms);
    startd_keeper_ready(rig->core, rig->now_ms, rig->now_ms);
    startd_connected(rig->core, rig->now_ms);
    rig_welcome(rig);
    EXPECT(rig, "MACHINE");
}

static void test_only_changes_are_advertised(void)
{
    OWNED(bench) *bench = BENCH(EVERY_MINUTE "STARTD_CRON_a_PREFIX = My\n");
    ORDERS(bench, 5, "start 0");
    print(bench, "# a remark\r\n\n  Heat=41\r\nName = \"C:\\a\"\n-\n");
    EXPECT(bench->rig, "");
    end(bench, NULL);
    EXPECT(bench->rig, "SLOT");
    SLOT_HOLDS(bench, 0, "MyHeat == 41 && MyName == \"C:\\\\a\" && Heat is undefined");

    ORDERS(bench, 60, "start 60");
    print(bench, "Name = \"C:\\a\"\nHeat = 41");
    end(bench, NULL);
    run(bench, "");
    EXPECT(bench->rig, "");
    run(bench, "Heat = 42");
    EXPECT(bench->rig, "SLOT");
    rig_pass_to(bench->rig, 300000);
    EXPECT(bench->rig, "SLOT");
    SLOT_HOLDS(bench, 0, "MyHeat == 42 && MyName is undefined");
}

static void test_a_slow_run_delays_the_next_or_is_killed(void)
{
    OWNED(bench) *patient = BENCH(EVERY_MINUTE);
    ORDERS(patient, 200, "start 0");
    end(patient, NULL);
    ORDERS(patient, 9999, "start 200; kill 500");
    end(patient, "signal 9");
    ORDERS(patient, 9999, "start 9999");

    OWNED(bench) *strict = BENCH(EVERY_MINUTE "STARTD_CRON_a_KILL = true\n");
    ORDERS(strict, 61, "start 0; kill 60");
    end(strict, "signal 9");
    ORDERS(strict, 61, "start 61");
}

static void test_failures_leave_the_last_good_values(void)
{
    g_autofree char *flood = g_strnfill(CRON_OUTPUT_LIMIT_BYTES, '#');
    const struct {
        const char *output, *fault, *orders, *logged;
    } cases[] = {
        {"", "status 3", "", "status 3"},
        {"", NULL, "kill 70", "it reached its time limit"},
        {"so what\n", NULL, "kill 60", "line 3 of its output: \"so what\" is not"},
        {"2x = 1\n", NULL, "kill 60", "is not of the form Name = value"},
        {"B = (\n", NULL, "kill 60", "line 3 of its output: B: "},
        {"B =", NULL, "", "line 3 of its output: B: "},
        {flood, NULL, "kill 60", "it printed more than 65536 bytes"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        OWNED(bench) *bench = BENCH(EVERY_MINUTE "STARTD_CRON_a_TIME_LIMIT = 10\n");
        run(bench, "A = 1\n");
        EXPECT(bench->rig, "SLOT");
        ORDERS(bench, 60, "start 60");
        print(bench, "A = 2\n-\n");
        print(bench, cases[i].output);
        ORDERS(bench, *cases[i].orders ? 75 : 61, cases[i].orders);
        end(bench, cases[i].fault);
        EXPECT(bench->rig, "");
        g_assert_nonnull(strstr(bench->log->str, cases[i].logged));
        run(bench, "A = 3\n");
        EXPECT(bench->rig, "SLOT");
        g_assert_true(g_str_has_suffix(bench->log->str, "cron job a works again\n"));
    }
}

static void test_a_stream_counts_ad_by_ad(void)
{
    OWNED(bench) *bench = BENCH(STREAM "STARTD_CRON_a_TIME_LIMIT = 0.5 H\n");
    ORDERS(bench, 1000, "start 0");
    print(bench, "A = 1\n");
    EXPECT(bench->rig, "");
    print(bench, "- update:true\nA = 2\n");
    EXPECT(bench->rig, "SLOT");
    ORDERS(bench, 3000, "kill 2800");
    end(bench, "signal 9");
    EXPECT(bench->rig, "");
    SLOT_HOLDS(bench, 0, "A == 1");

    ORDERS(bench, 3002, "start 3002");
    end(bench, "status 1");
    ORDERS(bench, 3006, "start 3006");
    end(bench, "status 1");
    ORDERS(bench, 3014, "start 3014");
    end(bench, NULL);
    ORDERS(bench, 3015, "start 3015");
    g_assert_cmpstr(bench->log->str, ==,
                    "cron job a keeps its last good values: it reached its time limit\n"
                    "cron job a keeps its last good values: status 1\ncron job a works again\n");
}

static void test_a_stream_is_bounded_only_in_what_it_keeps(void)
{
    OWNED(bench) *bench = BENCH(STREAM);
    ORDERS(bench, 0, "start 0");
    for (int i = 0; i < 10000; i++)
        print(bench, "Same = 1\n- same\n");
    ORDERS(bench, 99999, "");
    g_autofree char *remark = g_strnfill(1000, '#');
    for (int i = 0; i < 70; i++) {
        g_autofree char *ad = g_strdup_printf("%s\n- tag%d\n", remark, i);
        print(bench, ad);
    }
    ORDERS(bench, 99999, "kill 99999");
    g_assert_nonnull(strstr(bench->log->str, "its ads of all tags"));
}

static void test_ads_go_to_their_slots(void)
{
    OWNED(bench) *bench = BENCH(EVERY_MINUTE "NUM_SLOTS = 4\nSTARTD_CRON_a_SLOTS = 1, 2 3");
    run(bench, "V = 1\nSlotId = 1\n-s1\n"
               "V = 2\nSlotId = 1\nSlotName = \"slot2@\"\n- s2 update:false\n"
               "W = 3\nSlotMergeConstraint = TARGET.SlotID > 2\n- big\n"
               "X = 4\nSlotTypeId = 7\n- none\n"
               "V = 10\n- z\n");
    EXPECT(bench->rig, "SLOT; SLOT; SLOT");
    SLOT_HOLDS(bench, 0, "V == 1 && W is undefined && X is undefined");
    SLOT_HOLDS(bench, 1, "V == 2 && SlotID == 2 && SlotName is undefined");
    SLOT_HOLDS(bench, 2, "V == 10 && W == 3");
    SLOT_HOLDS(bench, 3, "V is undefined && W is undefined");
    run(bench, "- s1\n");
    EXPECT(bench->rig, "SLOT");
    SLOT_HOLDS(bench, 0, "V == 10");
}

/* Whatever the startd comes to advertise, this notices if a script can change it. */
static void test_the_startds_own_attributes_are_safe(void)
{
    OWNED(bench) *bench = BENCH(EVERY_MINUTE "MACHINE_RESOURCE_Pens = red, blue\n"
                                             "Rack = 1\nSTARTD_ATTRS = Rack\n");
    OWNED(classad) *expected = classad_flatten(bench->rig->slots->pdata[0]);
    g_autoptr(GString) output = g_string_new("DynamicSlot = true\nremoteuser = 7\n");
    for (struct classad_cursor at = {.ad = expected}; classad_next(&at);)
        if (!g_regex_match_simple("^(Name|SlotID|SlotTypeID)$", at.attribute.name->text, 0, 0))
            g_string_append_printf(output, "%s = 7\n", at.attribute.name->text);
    run(bench, output->str);
    EXPECT(bench->rig, "SLOT");
    classad_set_integer(expected, "Rack", 7);
    g_assert_true(classad_equal(expected, bench->rig->slots->pdata[0]));

    OWNED(bench) *sly = BENCH(EVERY_MINUTE "STARTD_CRON_a_PREFIX = N\n");
    run(sly, "ame = \"other\"\n");
    EXPECT(sly->rig, "");
}

static void test_the_policy_sees_the_values(void)
{
    OWNED(bench) *bench = BENCH(EVERY_MINUTE "START = Well =?= true\nPREEMPT = !Well\n");
    struct rig *rig = bench->rig;
    rig_claim(rig, 1, "slot1", "RequestCpus = 1");
    EXPECT(rig, "ENDED 1 refused");
    run(bench, "Well = true");
    rig_claim(rig, 2, "slot1", "RequestCpus = 1");
    startd_job_started(rig->core, rig_id(2), NULL, rig->now_ms);
    rig_pass_to(rig, 30000);
    EXPECT(rig, "SLOT; run 2 in slot1_1; STARTED 2");
    run(bench, "Well = false");
    rig_pass_to(rig, 60000);
    EXPECT(rig, "SLOT; interrupt 2; Vacating 2");
}

static void test_values_outlast_a_reconfiguration(void)
{
    OWNED(bench) *bench = BENCH(ONE_SHOT);
    ORDERS(bench, 10, "start 0");
    reconfigure(bench, ONE_SHOT);
    run(bench, "A = 1\n- first\n");
    reconfigure(bench, ONE_SHOT "NUM_SLOTS = 2\n");
    ORDERS(bench, 20, "");
    SLOT_HOLDS(bench, 1, "A == 1");

    reconfigure(bench, ONE_SHOT "STARTD_CRON_a_RECONFIG_RERUN = true\n");
    run(bench, "B = 2\n");
    reconfigure(bench, ONE_SHOT "STARTD_CRON_a_ARGS = other\n");
    SLOT_HOLDS(bench, 0, "A == 1 && B == 2");
    run(bench, "C = 3\n");
    EXPECT(bench->rig, "SLOT");
    SLOT_HOLDS(bench, 0, "A is undefined && B is undefined && C == 3");
    reconfigure(bench, "");
    SLOT_HOLDS(bench, 0, "C is undefined");
}

static void test_on_demand(void)
{
    const char *config = JOB "STARTD_CRON_a_MODE = ondemand\nSTARTD_CRON_a_RECONFIG_RERUN = true\n";
    OWNED(bench) *bench = BENCH(config);
    ORDERS(bench, 9999, "");
    reconfigure(bench, config);
    ORDERS(bench, 9999, "start 9999");
}

/* The simulator has only this core. */
static void test_the_startds_core_sets_no_timer(void)
{
    OWNED(rig) *rig = rig_in_touch(EVERY_MINUTE);
    startd_pause_updates(rig->core, true);
    g_assert_cmpint(startd_next_work_ms(rig->core), ==, NEVER);
}

static void test_refusals_name_the_line(void)
{
    static const struct {
        const char *config, *cause;
        int line;
    } cases[] = {
        {JOB, "needs a STARTD_CRON_a_PERIOD above 0", 1},
        {EVERY_MINUTE "STARTD_CRON_JOBLIST = a A b", "b needs STARTD_CRON_b_EXECUTABLE", 4},
        {JOB "STARTD_CRON_a_PERIOD = 5x", "STARTD_CRON_a_PERIOD: ", 3},
        {JOB "STARTD_CRON_a_PERIOD = -5", "-5 is less than 0", 3},
        {JOB "STARTD_CRON_a_MODE = Often", "is not one of Periodic, WaitForExit", 3},
        {ONE_SHOT "STARTD_CRON_a_SLOTS = 1, two", "\"two\" is not the number of a slot", 4},
        {ONE_SHOT "STARTD_CRON_a_PREFIX = a-", "cannot begin an attribute's name", 4},
        {ONE_SHOT "STARTD_CRON_a_ARGS = \"a b", "needs another at the end", 4},
        {ONE_SHOT "STARTD_CRON_a_ENV = PATH", "STARTD_CRON_a_ENV: ", 4},
    };
    OWNED(classad_context) *context = classad_context_create(1);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct error err = {0};
        g_assert_null(settings_from_text(cases[i].config, SETTINGS_STARTD, context, &err));
        g_assert_nonnull(strstr(err.cause, cases[i].cause));
        g_assert_cmpint(err.line, ==, cases[i].line);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/startd/cron/only-changes-are-advertised", test_only_changes_are_advertised);
    g_test_add_func("/startd/cron/a-slow-run-delays-the-next-or-is-killed",
                    test_a_slow_run_delays_the_next_or_is_killed);
    g_test_add_func("/startd/cron/failures-leave-the-last-good-values",
                    test_failures_leave_the_last_good_values);
    g_test_add_func("/startd/cron/a-stream-counts-ad-by-ad", test_a_stream_counts_ad_by_ad);
    g_test_add_func("/startd/cron/a-stream-is-bounded-only-in-what-it-keeps",
                    test_a_stream_is_bounded_only_in_what_it_keeps);
    g_test_add_func("/startd/cron/ads-go-to-their-slots", test_ads_go_to_their_slots);
    g_test_add_func("/startd/cron/the-startds-own-attributes-are-safe",
                    test_the_startds_own_attributes_are_safe);
    g_test_add_func("/startd/cron/the-policy-sees-the-values", test_the_policy_sees_the_values);
    g_test_add_func("/startd/cron/values-outlast-a-reconfiguration",
                    test_values_outlast_a_reconfiguration);
    g_test_add_func("/startd/cron/on-demand", test_on_demand);
    g_test_add_func("/startd/cron/the-startds-core-sets-no-timer",
                    test_the_startds_core_sets_no_timer);
    g_test_add_func("/startd/cron/refusals-name-the-line", test_refusals_name_the_line);
    return g_test_run();
}
