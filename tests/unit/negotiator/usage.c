/* Stories of the core-hours that `croft usage` reports. The stage's clock starts on the hour. */
#include "tests/unit/negotiator/stage.h"

static const int64_t START_S = 1800000000, HOUR_S = 3600, DAY_S = 86400;

static char *used(struct stage *stage, int64_t since_hour, int64_t until_hour)
{
    struct period period = {START_S + since_hour * HOUR_S, START_S + until_hour * HOUR_S};
    return stage_list_period(stage, QUERY_USAGE, period,
                             "strcat(AccountingGroup, \"/\", User, \"=\", round(CoreHours * 100))");
}

static void test_a_period_has_just_its_part_of_each_job(void)
{
    OWNED(stage) *stage = stage_create("GROUP_NAMES = g\nGROUP_QUOTA_g = 4");
    stage_join(stage, N0, "Cpus = 8", NULL, 0);
    stage_pass(stage, HOUR_S / 2);
    stage_submit(stage, USER1, "RequestCpus = 4; AccountingGroup = \"g.user1\"", 1);
    stage_submit(stage, USER2, "", 2);
    stage_pass(stage, HOUR_S / 4);
    stage_end(stage, N0, CLAIM(2, 0, 1), CLAIM_EXITED);
    stage_pass(stage, 3 * HOUR_S);
    stage_end(stage, N0, CLAIM(1, 0, 1), CLAIM_EXITED);
    stage_pass(stage, HOUR_S / 2);

    /* In hundredths of a core-hour. Job 2.1 still runs. */
    expect_text(used(stage, -5, 0), "");
    expect_text(used(stage, 0, 1), "g/user1=200 <none>/user2=75");
    expect_text(used(stage, 1, 3), "g/user1=800 <none>/user2=200");
    expect_text(used(stage, 3, 4), "g/user1=300 <none>/user2=100");
    expect_text(used(stage, 4, 99), "<none>/user2=25");
    expect_text(used(stage, -99, 99), "g/user1=1300 <none>/user2=400");
}

static void test_a_job_counts_on_across_restarts(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 8", NULL, 0);
    stage_submit(stage, USER1, "RequestCpus = 2", 2);
    stage_submit(stage, USER2, "", 1);
    stage_pass(stage, HOUR_S);
    stage_end(stage, N0, CLAIM(1, 0, 1), CLAIM_EXITED);
    stage_end(stage, N0, CLAIM(2, 0, 1), CLAIM_EXITED);
    for (int i = 0; i < 2; i++) {
        stage->now_ms += HOUR_S * MS_PER_S;
        stage_restart(stage);
        stage_join(stage, N0, "Cpus = 8", &CLAIM(1, 1, 1), 1);
    }
    expect_text(used(stage, 0, 99), "<none>/user1=800 <none>/user2=100");
    expect_text(used(stage, 1, 2), "<none>/user1=200");
}

static bool count_record(void *count, UNUSED struct span key, UNUSED struct span value)
{
    ++*(int *)count;
    return true;
}

static void test_old_readings_are_let_go(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 8", NULL, 0);
    for (int i = 0; i < 6; i++) {
        stage_submit(stage, USER1, "", 1);
        stage->now_ms += (i < 3 ? HOUR_S : 201 * DAY_S) * MS_PER_S;
    }
    int stored = 0;
    struct store *store = memory_store_reader(stage->store);
    g_assert_true(store->scan(
        store, &(struct store_scan){STORE_USAGE, .visit = count_record, &stored}, NULL));
    g_assert_cmpint(stored, ==, 4);
    expect_text(used(stage, 100, 101), "<none>/user1=400");
}

void add_usage_stories(void)
{
#define STORY(name) g_test_add_func("/negotiator/usage/" #name, test_##name)
    STORY(a_period_has_just_its_part_of_each_job);
    STORY(a_job_counts_on_across_restarts);
    STORY(old_readings_are_let_go);
}
