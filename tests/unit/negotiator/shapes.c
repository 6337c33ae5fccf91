/* Stories of shares by shape. Each job has a Kind, by which it is counted. */
#include "tests/unit/negotiator/shift.h"

#define SHAPES "JOB_SHAPE_fat = RequestMemory > 1000\nJOB_SHAPE_wide = RequestCpus >= 8\n"
#define FAT "Kind = \"fat\"; RequestMemory = 2000; "
#define THIN "Kind = \"thin\"; RequestMemory = 100; "
#define IN(group) "AcctGroup = \"" group "\"; "

static void test_shapes_divide_a_capped_group_across_a_restart(void)
{
    OWNED(stage) *stage = stage_create(SHAPES "GROUP_NAMES = a\nGROUP_QUOTA_a = 10\n"
                                              "GROUP_SHAPE_SHARES_a = fat 40%");
    stage_submit(stage, USER1, IN("a") THIN, 50);
    shift_join(stage, 32);
    expect_running("Kind", "thin=10");
    stage_submit(stage, USER1, IN("a") FAT, 50);
    expect_running("Kind", "thin=10");
    shift_change(stage);
    expect_running("Kind", "fat=4 thin=6");

    stage_restart(stage);
    shift_join(stage, 32);
    expect_news("");
    stage_end(stage, N0, CLAIM(2, 0, 1), CLAIM_EXITED);
    expect_news("claim 2.4#1");
    shift_change(stage);
    expect_running("Kind", "fat=4 thin=6");
    expect_running("strcat(AcctGroup, \":\", Owner)", "a:user1=10");
}

static void test_a_job_has_the_first_shape_that_fits(void)
{
    OWNED(stage) *stage = stage_create(SHAPES "UNGROUPED_SHAPE_SHARES = wide 0.4, fat 1/10.0");
    stage_submit(stage, USER1, THIN, 50);
    stage_submit(stage, USER1, FAT, 50);
    stage_submit(stage, USER1, "Kind = \"wide\"; RequestCpus = 8; RequestMemory = 2000", 50);
    shift_join(stage, 40);
    expect_running("Kind", "fat=4 thin=20 wide=2");
}

static void test_shapes_leave_subgroups_their_quotas(void)
{
    OWNED(stage) *stage = stage_create(SHAPES "GROUP_NAMES = a, a.x\nGROUP_QUOTA_a = 20\n"
                                              "GROUP_QUOTA_a.x = 12\n"
                                              "NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION = false\n"
                                              "GROUP_SHAPE_SHARES_a = fat 25%");
    stage_submit(stage, USER1, IN("a") THIN, 50);
    stage_submit(stage, USER1, IN("a") FAT, 50);
    stage_submit(stage, USER1, IN("a.x") FAT, 50);
    shift_join(stage, 32);
    expect_running("strcat(AcctGroup, \":\", Kind)", "a.x:fat=12 a:fat=2 a:thin=6");
}

static void test_ungrouped_shapes_divide_what_the_groups_leave(void)
{
    OWNED(stage) *stage = stage_create(SHAPES "GROUP_NAMES = a\nGROUP_QUOTA_DYNAMIC_a = 1\n"
                                              "UNGROUPED_SHAPE_SHARES = fat 75%");
    stage_submit(stage, USER1, THIN, 50);
    stage_submit(stage, USER1, FAT, 50);
    stage_submit(stage, USER2, IN("a") "Kind = \"a\"", 8);
    shift_join(stage, 20);
    expect_running("Kind", "a=8 fat=9 thin=3");
}

static void test_ungrouped_shapes_still_come_last(void)
{
    OWNED(stage) *stage = stage_create(SHAPES "GROUP_NAMES = a\nGROUP_QUOTA_a = 2\n"
                                              "UNGROUPED_SHAPE_SHARES = fat 50%");
    stage_submit(stage, USER1, FAT, 1);
    stage_submit(stage, USER2, IN("a"), 2);
    shift_join(stage, 4);
    expect_news("claim 2.0#1 claim 2.1#1 claim 1.0#1");
}

static void test_a_user_has_one_priority_for_all_shapes(void)
{
    OWNED(stage) *stage = stage_create(SHAPES "UNGROUPED_SHAPE_SHARES = fat 50%\n"
                                              "PRIORITY_HALFLIFE = 100");
    stage_submit(stage, USER1, FAT, 8);
    shift_join(stage, 8);
    stage_pass(stage, 1000);
    stage_restart(stage);
    shift_join(stage, 8);
    stage_submit(stage, USER1, THIN, 8);
    stage_submit(stage, USER2, THIN, 8);
    shift_change(stage);
    expect_running("Owner", "user2=8");
}

void add_shape_stories(void)
{
#define STORY(name) g_test_add_func("/negotiator/shapes/" #name, test_##name)
    STORY(shapes_divide_a_capped_group_across_a_restart);
    STORY(a_job_has_the_first_shape_that_fits);
    STORY(shapes_leave_subgroups_their_quotas);
    STORY(ungrouped_shapes_divide_what_the_groups_leave);
    STORY(ungrouped_shapes_still_come_last);
    STORY(a_user_has_one_priority_for_all_shapes);
}
