/* Stories of submitters' accounts, as an administrator sees and changes them. */
#include "tests/unit/negotiator/shift.h"

#define expect_accounts(expr, wanted) expect_text(stage_list(stage, QUERY_SUBMITTERS, expr), wanted)

static void test_a_factor_or_priority_that_is_set_decides_shares_across_a_restart(void)
{
    OWNED(stage) *stage = stage_create("");
    shift_adjust(stage, ADJUST_FACTOR, "user1@example.org", 3000, 0);
    stage_submit(stage, USER1, "", 100);
    stage_submit(stage, USER2, "", 100);
    stage_restart(stage);
    shift_join(stage, 20);
    expect_running("Owner", "user1=5 user2=15");

    shift_adjust(stage, ADJUST_PRIORITY, "user2", 4.5, 0);
    stage_restart(stage);
    shift_join(stage, 20);
    expect_accounts("Priority", "1500.0 4500.0");
    shift_change(stage);
    expect_running("Owner", "user1=15 user2=5");
}

static void test_usage_adds_up_until_it_is_reset(void)
{
    OWNED(stage) *stage = stage_create("PRIORITY_HALFLIFE = 100\nJOB_SHAPE_two = RequestCpus == 2\n"
                                       "UNGROUPED_SHAPE_SHARES = two 50%");
    shift_join(stage, 3);
    stage_submit(stage, USER1, "RequestCpus = 2", 1);
    stage_submit(stage, USER1, "", 1);
    stage_pass(stage, 60);
    stage_restart(stage);
    stage_pass(stage, 40);
    shift_join(stage, 3);
    expect_accounts("join(\",\", Name, ResourcesUsed, int(WeightedResourcesUsed))", "user1,2,3");
    shift_change(stage);
    stage_restart(stage);
    expect_accounts("AccumulatedUsage", "200.0");
    expect_accounts("WeightedAccumulatedUsage", "300.0");
    expect_accounts("LastUsageTime - BeginUsageTime", "100");
    expect_accounts("round(Priority)", "1750");

    shift_adjust(stage, ADJUST_RESET_USAGE, "user1", 0, 0);
    stage_restart(stage);
    expect_accounts("WeightedAccumulatedUsage + LastUsageTime - BeginUsageTime", "0.0");
    expect_accounts("round(Priority)", "1750");
}

static void test_a_deleted_submitter_starts_afresh(void)
{
    OWNED(stage) *stage = stage_create("GROUP_NAMES = a\nGROUP_PRIO_FACTOR_a = 10");
    shift_join(stage, 1);
    stage_submit(stage, USER1, "", 2);
    shift_adjust(stage, ADJUST_PRIORITY, "A.user2", 7, 0);
    shift_adjust(stage, ADJUST_FACTOR, "user1", 2, 0);
    expect_accounts("strcat(Name, \"=\", round(Priority))", "a.user2=70 user1=1");
    stage_pass(stage, 1000);
    shift_adjust(stage, ADJUST_DELETE, "a.user2", 0, 0);
    shift_adjust(stage, ADJUST_DELETE, "user1", 0, 0);
    stage_restart(stage);
    expect_accounts("join(\",\", Name, int(Priority), int(AccumulatedUsage), ResourcesUsed)",
                    "user1,500,0,1");
}

static void test_a_refusal_opens_no_account(void)
{
    OWNED(stage) *stage = stage_create("");
    shift_adjust(stage, ADJUST_FACTOR, "user1", 0.9, 0);
    expect_news("a factor cannot be less than 1");
    shift_adjust(stage, ADJUST_PRIORITY, "user1", 0, 0);
    expect_news("a priority cannot be less than 0.5");
    shift_adjust(stage, ADJUST_RESET_USAGE, "user1", 0, 0);
    expect_news("there is no record of a submitter user1");
    expect_accounts("Name", "");
}

/* Accounts are swept when their number has doubled. */
static void test_only_an_account_with_nothing_to_tell_is_forgotten(void)
{
    OWNED(stage) *stage = stage_create("");
    shift_join(stage, 1);
    stage_submit(stage, USER1, "", 1);
    stage_pass(stage, 1);
    shift_change(stage);
    stage_pass(stage, INT64_C(20) * 24 * 3600);
    stage_submit(stage, USER2, "", 1);
    stage_pass(stage, 1);
    shift_change(stage);
    stage_pass(stage, INT64_C(20) * 24 * 3600);

    g_autoptr(GString) names = g_string_new("user2");
    for (int i = 0; i < 300; i++) {
        g_autofree char *name = g_strdup_printf("v%03d", i);
        shift_adjust(stage, ADJUST_FACTOR, name, 1000, 0);
        g_string_append_printf(names, " %s", name);
    }
    stage_restart(stage);
    expect_accounts("Name", names->str);
}

void add_priority_stories(void)
{
#define STORY(name) g_test_add_func("/negotiator/priorities/" #name, test_##name)
    STORY(a_factor_or_priority_that_is_set_decides_shares_across_a_restart);
    STORY(usage_adds_up_until_it_is_reset);
    STORY(a_deleted_submitter_starts_afresh);
    STORY(a_refusal_opens_no_account);
    STORY(only_an_account_with_nothing_to_tell_is_forgotten);
}
