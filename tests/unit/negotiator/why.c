/* Stories of reasons that pass too soon for a live test to catch them. */
#include "tests/unit/negotiator/stage.h"

#define expect_why(expr, wanted) expect_text(stage_list(stage, QUERY_WHY_JOBS, expr), wanted)

static void test_a_machine_rests_after_a_refusal(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "", 1);
    stage_end(stage, N0, CLAIM(1, 0, 1), CLAIM_REFUSED);
    expect_why("join(Reasons)", "resting");
    expect_text(stage_list(stage, QUERY_WHY_MACHINE, "Details[0]"),
                "1 core: the machine has just refused a job, and rests for a moment.");
    stage_pass(stage, 2);
    expect_why("join(Reasons)", "running");
}

static void test_a_job_on_a_machine_that_is_out_of_touch(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "JobLeaseDuration = 50", 1);
    stage_start(stage, N0, CLAIM(1, 0, 1));
    stage_leave(stage, N0);
    stage_pass(stage, 20);
    expect_why("Details[0]", "That machine has been out of touch for 20s.");
    expect_act(USER1, ACTION_REMOVE, JOB(1, 0), "");
    expect_why("join(Reasons)", "stopping");
}

void add_why_stories(void)
{
    g_test_add_func("/why/a-machine-rests-after-a-refusal", test_a_machine_rests_after_a_refusal);
    g_test_add_func("/why/a-job-on-a-machine-that-is-out-of-touch",
                    test_a_job_on_a_machine_that_is_out_of_touch);
}
