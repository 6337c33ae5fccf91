/* Stories of quotas that an administrator changes, and of those that follow demand. */
#include <math.h>

#include "negotiator/core/apportion.h"
#include "tests/unit/negotiator/shift.h"

#define IN(group) "AcctGroup = \"" group "\""
#define expect_groups(expr, wanted) expect_text(stage_list(stage, QUERY_GROUPS, expr), wanted)
#define expect_quotas(wanted) expect_groups("round(Quota)", wanted)
#define expect_no_timer() g_assert_cmpint(negotiator_next_work_ms(stage->negotiator), ==, NEVER)

#define FIXED "GROUP_NAMES = a, b\nGROUP_QUOTA_a = 4\nGROUP_QUOTA_DYNAMIC_b = 0.5\n"

/* On 100 cores, a and b divide 80, and c keeps 20. */
#define FOLLOWING                                                                                  \
    "GROUP_NAMES = a, b, c, a.x\nGROUP_DEMAND_HALFLIFE = 1000\nGROUP_QUOTA_DYNAMIC_a.x = 1\n"      \
    "GROUP_QUOTA_DYNAMIC_a = 0.4\nGROUP_QUOTA_MIN_a = 0.1\nGROUP_QUOTA_MAX_a = 0.65\n"             \
    "GROUP_QUOTA_DYNAMIC_b = 0.4\nGROUP_QUOTA_MIN_b = 0.1\nGROUP_QUOTA_DYNAMIC_c = 0.2\n"

static void test_a_change_counts_at_once_and_lasts_until_it_is_undone(void)
{
    OWNED(stage) *stage = stage_create(FIXED);
    shift_join(stage, 20);
    stage_submit(stage, USER1, IN("a"), 100);
    expect_running("AcctGroup", "a=4");
    shift_adjust(stage, ADJUST_QUOTA, "A", 6, 0);
    expect_running("AcctGroup", "a=6");
    expect_quotas("20 6 7");
    shift_adjust(stage, ADJUST_FRACTION, "a", 0.4, 0);
    shift_adjust(stage, ADJUST_SURPLUS, "b", true, 0);
    expect_running("AcctGroup", "a=8");

    stage_restart(stage);
    shift_join(stage, 20);
    expect_quotas("20 8 10");
    expect_groups("AcceptSurplus", "true false true");
    shift_adjust(stage, ADJUST_SURPLUS, "a", true, 0);
    expect_running("AcctGroup", "a=20");
    shift_adjust(stage, ADJUST_RESTORE_QUOTA, "a", 0, 0);
    expect_groups("strcat(round(Quota), AcceptSurplus)", "20true 4true 8true");
    shift_adjust(stage, ADJUST_RESTORE_SURPLUS, "a", 0, 0);
    expect_running("AcctGroup", "a=20");
    shift_change(stage);
    expect_running("AcctGroup", "a=4");

    shift_adjust(stage, ADJUST_RESTORE_BOTH, "b", 0, 0);
    stage_restart(stage);
    shift_join(stage, 20);
    expect_groups("strcat(round(Quota), AcceptSurplus)", "20true 4false 8false");
}

static void restart_with(struct stage *stage, const char *configuration)
{
    struct error err;
    struct settings *old = (struct settings *)stage->setup.settings;
    stage->setup.settings =
        settings_from_text(configuration, SETTINGS_HOST | SETTINGS_NEGOTIATOR | SETTINGS_SLOTS,
                           stage->setup.context, &err);
    stage_restart(stage);
    settings_destroy(old);
}

static void test_a_change_outlasts_a_new_configuration(void)
{
    OWNED(stage) *stage = stage_create(FIXED);
    shift_adjust(stage, ADJUST_QUOTA, "a", 6, 0);
    restart_with(stage, "GROUP_NAMES = b");
    restart_with(stage, "GROUP_NAMES = A\nGROUP_QUOTA_A = 9\nGROUP_ACCEPT_SURPLUS = true");
    shift_join(stage, 20);
    expect_groups("strcat(round(Quota), AcceptSurplus)", "20true 6true");
    shift_adjust(stage, ADJUST_RESTORE_BOTH, "a", 0, 0);
    expect_quotas("20 9");
}

static void test_a_faulty_change_is_refused(void)
{
    OWNED(stage) *stage = stage_create(FIXED);
    shift_join(stage, 20);
    struct adjust_message adjust = {ADJUST_QUOTA, g_strdup("a"), .value = 9};
    stage_send(stage, USER1, (struct message){.kind = MESSAGE_ADJUST, .adjust = adjust});
    expect_news("only an administrator may change quotas or priorities");
    shift_adjust(stage, ADJUST_QUOTA, "a.user1", 9, 0);
    expect_news("GROUP_NAMES has no group a.user1");
    shift_adjust(stage, ADJUST_FRACTION, "a", 1.5, 0);
    expect_news("a quota cannot be more than 100% of its parent's");
    expect_quotas("20 4 8");
}

static void test_quotas_follow_a_shifting_demand_across_a_restart(void)
{
    OWNED(stage) *stage = stage_create(FOLLOWING);
    shift_join(stage, 100);
    expect_quotas("100 40 40 40 20");
    expect_no_timer();
    stage_submit(stage, USER1, IN("a.x"), 300);
    stage_submit(stage, USER1, IN("b"), 100);
    stage_pass(stage, 20000);
    expect_quotas("100 60 60 20 20");
    expect_running("AcctGroup", "a.x=60 b=40");
    expect_no_timer();

    /* Half of the way from 100 to 900 is 500, against 300. */
    stage_submit(stage, USER1, IN("b"), 800);
    expect_quotas("100 60 60 20 20");
    stage_pass(stage, 1000);
    expect_quotas("100 30 30 50 20");
    stage_restart(stage);
    shift_join(stage, 100);
    expect_quotas("100 30 30 50 20");
    stage_pass(stage, 1000);
    expect_groups("round(AverageDemand ?: 0)", "0 300 0 700 0");
    expect_quotas("100 24 24 56 20");
    shift_change(stage);
    expect_running("AcctGroup", "a.x=24 b=56");
}

static void test_announced_work_counts_until_it_expires(void)
{
    OWNED(stage) *stage = stage_create(FOLLOWING);
    shift_join(stage, 100);
    stage_submit(stage, USER1, IN("b"), 100);
    shift_adjust(stage, ADJUST_DEMAND, "a.x", 5000, 30000);
    stage_pass(stage, 20000);
    expect_quotas("100 65 65 15 20");
    stage_restart(stage);
    shift_join(stage, 100);
    expect_groups("round(Demand)", "5100 5000 5000 100 0");
    stage_pass(stage, 5000);
    g_assert_cmpint(negotiator_next_work_ms(stage->negotiator), ==, stage->now_ms + 5000000);
    stage_pass(stage, 5000);
    expect_groups("round(Demand)", "100 0 0 100 0");
    stage_pass(stage, 30000);
    expect_quotas("100 10 10 70 20");
    expect_running("AcctGroup", "b=70");
    expect_no_timer();
}

static void test_announced_work_idles_nothing(void)
{
    OWNED(stage) *stage =
        stage_create(FOLLOWING "GROUP_ACCEPT_SURPLUS = true\nGROUP_DEMAND_HALFLIFE = 0");
    shift_join(stage, 100);
    shift_adjust(stage, ADJUST_DEMAND, "a", 5000, 3600);
    expect_quotas("100 65 65 15 20");
    stage_submit(stage, USER1, IN("b"), 200);
    expect_running("AcctGroup", "b=100");
    expect_groups("round(Allocation)", "100 0 0 100 0");
}

static void test_a_quota_that_is_set_stops_following(void)
{
    OWNED(stage) *stage = stage_create(FOLLOWING "GROUP_DEMAND_HALFLIFE = 0");
    shift_join(stage, 100);
    shift_adjust(stage, ADJUST_DEMAND, "b", 500, 3600);
    shift_adjust(stage, ADJUST_FRACTION, "a", 0.3, 0);
    expect_quotas("100 30 30 40 20");
    shift_adjust(stage, ADJUST_RESTORE_QUOTA, "a", 0, 0);
    expect_quotas("100 10 10 70 20");
}

static void test_fixed_quotas_set_no_timer(void)
{
    OWNED(stage) *stage = stage_create(FIXED);
    shift_join(stage, 20);
    stage_submit(stage, USER1, IN("a"), 10);
    shift_adjust(stage, ADJUST_DEMAND, "a", 50, 60);
    expect_no_timer();
    expect_groups("round(Demand)", "60 60 0");
    stage_pass(stage, 60);
    expect_groups("round(Demand)", "10 10 0");
}

static void test_a_large_tree_is_listed_whole(void)
{
    g_autoptr(GString) names = g_string_new("<none>");
    for (int i = 0; i < 300; i++)
        g_string_append_printf(names, " g%d g%d.x", i, i);
    g_autofree char *configuration = g_strconcat("GROUP_NAMES =", strchr(names->str, ' '), NULL);
    OWNED(stage) *stage = stage_create(configuration);
    expect_groups("Name", names->str);
}

/* Nobody who could give some up has more for their demand than somebody who could take it. */
static void check_apportioned(const struct allotment *after, const struct allotment *before,
                              size_t count)
{
    double change = 0;
    for (size_t i = 0; i < count; i++) {
        change += after[i].amount - before[i].amount;
        g_assert_true(after[i].least <= after[i].amount && after[i].amount <= after[i].most);
        for (size_t j = 0; j < count; j++)
            if (after[i].amount > after[i].least + 1e-6 && after[j].amount < after[j].most - 1e-6)
                g_assert_cmpfloat(after[i].amount * before[j].demand, <=,
                                  after[j].amount * before[i].demand + 1e-6);
    }
    g_assert_cmpfloat_with_epsilon(change, 0, 1e-6);
}

static void test_apportioning_is_proportional_within_the_bounds(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        struct allotment before[6], after[6];
        size_t count = g_rand_int_range(random, 1, G_N_ELEMENTS(before) + 1);
        for (size_t i = 0; i < count; i++) {
            double least = g_rand_int_range(random, 0, 3) * 10.1;
            double amount = least + g_rand_int_range(random, 0, 3) * 7.3;
            double most =
                g_rand_boolean(random) ? amount + g_rand_int_range(random, 0, 9) : INFINITY;
            after[i] = before[i] =
                (struct allotment){amount, least, most, g_rand_int_range(random, 0, 4) * 33};
        }
        apportion(after, count);
        check_apportioned(after, before, count);
    }
}

void add_quota_stories(void)
{
#define STORY(name) g_test_add_func("/negotiator/quotas/" #name, test_##name)
    STORY(a_change_counts_at_once_and_lasts_until_it_is_undone);
    STORY(a_change_outlasts_a_new_configuration);
    STORY(a_faulty_change_is_refused);
    STORY(quotas_follow_a_shifting_demand_across_a_restart);
    STORY(announced_work_counts_until_it_expires);
    STORY(announced_work_idles_nothing);
    STORY(a_quota_that_is_set_stops_following);
    STORY(fixed_quotas_set_no_timer);
    STORY(a_large_tree_is_listed_whole);
    STORY(apportioning_is_proportional_within_the_bounds);
}
