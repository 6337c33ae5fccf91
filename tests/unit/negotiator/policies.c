/* Stories of periodic and exit policies, and of limits on how many jobs there are. */
#include "queue/event.h"
#include "tests/unit/negotiator/stage.h"

#define expect_no_timer() g_assert_cmpint(negotiator_next_work_ms(stage->negotiator), ==, NEVER)

static void run(struct stage *stage, struct claim_id id, int64_t seconds, int32_t exit_code)
{
    stage_start(stage, N0, id);
    stage_pass(stage, seconds);
    stage_exit(stage, N0, id, exit_code);
}

static char *logged_events(struct stage *stage)
{
    stage_send(stage, AGENT1, (struct message){.kind = MESSAGE_WANT_EVENTS});
    AUTO_MESSAGE answer = stage_take(stage, MESSAGE_EVENTS).message;
    GString *types = g_string_new(NULL);
    for (size_t i = 0; i < answer.events.ads->len; i++)
        g_string_append_printf(
            types, "%s%d", i ? " " : "",
            (int)classad_integer_of(answer.events.ads->pdata[i], "EventTypeNumber", -1));
    return g_string_free(types, false);
}

static void test_constant_policies_cost_nothing(void)
{
    OWNED(stage) *stage = stage_create("SYSTEM_PERIODIC_REMOVE = false");
    stage_submit(stage, USER1, "PeriodicHold = false; OnExitRemove = true", 100);
    expect_no_timer();
    uint64_t steps = stage_steps(stage);
    stage_pass(stage, 3600);
    g_assert_cmpuint(stage_steps(stage), ==, steps);
}

static void test_the_clock_matters_only_where_it_is_read(void)
{
    OWNED(stage) *stage = stage_create("SYSTEM_PERIODIC_REMOVE = JobStatus == 5 && Age > 150");
    stage_submit(stage, USER1,
                 "Age = CurrentTime - EnteredCurrentStatus; PeriodicHold = ProcId > 5", 2);
    expect_no_timer();
    expect_act(USER1, ACTION_HOLD, JOB(1, 1), "");
    stage_pass(stage, 120);
    expect_jobs("JobStatus", "1 5");
    g_assert_cmpint(negotiator_next_work_ms(stage->negotiator), ==, stage->now_ms + 60000);
    stage_restart(stage);
    stage_pass(stage, 0);
    stage_pass(stage, 60);
    expect_history("RemoveReason", "SYSTEM_PERIODIC_REMOVE is true: JobStatus == 5 && Age > 150");
    expect_no_timer();
}

static void test_a_running_job_is_held_and_released(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    stage_submit(
        stage, USER1,
        "PeriodicHold = NumJobStarts == 1 && JobStatus == 2 && RemoteWallClockTime > 100;"
        "PeriodicHoldReason = strcat(\"too long for \", Owner); PeriodicHoldSubCode = 40 + 2;"
        "PeriodicRelease = HoldReasonSubCode == 42; UserLog = \"/log\"",
        1);
    stage_start(stage, N0, CLAIM(1, 0, 1));
    stage_pass(stage, 60);
    expect_news("claim 1.0#1");
    stage_pass(stage, 60);
    expect_news("stop 1.0#1");
    stage_end(stage, N0, CLAIM(1, 0, 1), CLAIM_EVICTED);
    expect_jobs("join(\",\", JobStatus, HoldReasonCode, HoldReasonSubCode, HoldReason)",
                "5,3,42,too long for user1");
    stage_pass(stage, 60);
    expect_news("claim 1.0#2");
    run(stage, CLAIM(1, 0, 2), 500, 0);
    expect_history("RemoteWallClockTime", "620.0");
    expect_text(logged_events(stage), "0 1 4 12 13 1 5");
}

static void test_the_sites_policies_have_an_order(void)
{
    OWNED(stage) *stage = stage_create("SYSTEM_PERIODIC_HOLD_NAMES = Big, Off big Odd\n"
                                       "SYSTEM_PERIODIC_HOLD_Big = ProcId >= 3\n"
                                       "SYSTEM_PERIODIC_HOLD_Big_REASON = \"big\"\n"
                                       "SYSTEM_PERIODIC_HOLD_Big_SUBCODE = ProcId\n"
                                       "SYSTEM_PERIODIC_HOLD_Off =\n"
                                       "SYSTEM_PERIODIC_HOLD_Odd = Missing > 1 || \"a\" + 1\n"
                                       "SYSTEM_PERIODIC_HOLD = ProcId >= 2\n"
                                       "SYSTEM_PERIODIC_HOLD_REASON = \"plain\"\n"
                                       "SYSTEM_PERIODIC_REMOVE = JobStatus == 1 && ProcId >= 1");
    stage_submit(stage, USER1, "PeriodicHold = ProcId == 4", 5);
    expect_jobs("join(\",\", ProcId, HoldReasonCode, HoldReasonSubCode, HoldReason)",
                "0 2,26,0,plain 3,26,3,big 4,3,0,PeriodicHold is true: ProcId == 4");
    expect_history("ProcId", "1");
}

static void test_contrary_policies_take_turns_slowly(void)
{
    OWNED(stage) *stage = stage_create("SYSTEM_PERIODIC_RELEASE = true");
    stage_submit(stage, USER1, "PeriodicHold = true", 1);
    stage_submit(stage, USER1, "", 1);
    expect_act(USER1, ACTION_HOLD, JOB(2, 0), "");
    stage_pass(stage, 60);
    stage_pass(stage, 60);
    expect_jobs("strcat(JobStatus, NumHolds)", "53 51"); /* a person's hold stays */
}

static void test_periodic_policies_can_be_off(void)
{
    OWNED(stage) *stage = stage_create("PERIODIC_EXPR_INTERVAL = 0\nSYSTEM_PERIODIC_HOLD = true");
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "PeriodicRemove = true; OnExitRemove = ExitCode == 0", 1);
    run(stage, CLAIM(1, 0, 1), 100, 1);
    run(stage, CLAIM(1, 0, 2), 100, 0);
    expect_history("JobStatus", "4");
}

static void test_a_sweep_comes_in_steps(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_submit(stage, USER1, "PeriodicRemove = time() - QDate > 30", 3000);
    int steps = 0;
    for (stage->now_ms += 60000; negotiator_next_work_ms(stage->negotiator) != NEVER; steps++)
        negotiator_work(stage->negotiator, stage->now_ms);
    g_assert_cmpint(steps, >=, 3);
    expect_jobs("ProcId", "");
}

static void test_exits_lead_to_retries_and_holds(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1,
                 "OnExitRemove = NumJobCompletions > 2 || ExitCode =?= 0; UserLog = \"/log\";"
                 "OnExitHold = ExitBySignal; OnExitHoldSubCode = 7; OnExitHoldReason = \"killed\"",
                 1);
    run(stage, CLAIM(1, 0, 1), 10, 1);
    stage_start(stage, N0, CLAIM(1, 0, 2));
    stage_end(stage, N0, CLAIM(1, 0, 2), CLAIM_SIGNALLED);
    expect_jobs(
        "join(\",\", HoldReasonCode, HoldReasonSubCode, HoldReason, ExitCode, CompletionDate)",
        "3,7,killed");
    expect_act(USER1, ACTION_RELEASE, JOB(1, 0), "");
    run(stage, CLAIM(1, 0, 3), 10, 5);
    expect_history("join(\",\", JobStatus, NumJobCompletions, ExitCode, ExitSignal)", "4,3,5");
    expect_text(logged_events(stage), "0 1 4 1 4 12 13 1 5");

    stage_submit(stage, USER1, "OnExitRemove = Missing > 1; OnExitHold = Missing > 1", 1);
    run(stage, CLAIM(2, 0, 1), 10, 1);
    expect_jobs("JobStatus", "");
}

static void test_the_queue_has_limits(void)
{
    OWNED(stage) *stage = stage_create("MAX_JOBS_PER_OWNER = 3\nMAX_JOBS_SUBMITTED = 5");
    stage_submit(stage, USER1, "", 2);
    stage_restart(stage);
    stage_offer(stage, AGENT1, "", 1, NULL); /* the same user, on another connection */
    stage_offer(stage, USER1, "", 1, NULL);
    expect_news("user1 would have more than 3 jobs in the queue (MAX_JOBS_PER_OWNER)");
    stage_offer(stage, USER2, "", 3, NULL);
    expect_news("the queue would hold more than 5 jobs (MAX_JOBS_SUBMITTED)");
    stage_leave(stage, AGENT1);
    stage_submit(stage, USER2, "", 3);
    expect_act(USER1, ACTION_REMOVE, JOB(1, 0), "");
    stage_submit(stage, USER1, "", 1);
    expect_news("");
    expect_jobs("Owner", "user1 user2 user2 user2 user1");
}

static void test_only_so_many_run(void)
{
    OWNED(stage) *stage = stage_create("MAX_JOBS_RUNNING = 2");
    stage_join(stage, N0, "Cpus = 8", NULL, 0);
    stage_submit(stage, USER1, "ConcurrencyLimits = \"max_jobs_running:5\"", 1);
    stage_submit(stage, USER1, "", 3);
    expect_news("claim 1.0#1 claim 2.0#1");
    run(stage, CLAIM(1, 0, 1), 10, 0);
    expect_news("claim 2.1#1");
}

void add_policy_stories(void)
{
    g_test_add_func("/policy/constant", test_constant_policies_cost_nothing);
    g_test_add_func("/policy/clock", test_the_clock_matters_only_where_it_is_read);
    g_test_add_func("/policy/hold-and-release", test_a_running_job_is_held_and_released);
    g_test_add_func("/policy/order", test_the_sites_policies_have_an_order);
    g_test_add_func("/policy/contrary", test_contrary_policies_take_turns_slowly);
    g_test_add_func("/policy/off", test_periodic_policies_can_be_off);
    g_test_add_func("/policy/sweep", test_a_sweep_comes_in_steps);
    g_test_add_func("/policy/exits", test_exits_lead_to_retries_and_holds);
    g_test_add_func("/policy/queue-limits", test_the_queue_has_limits);
    g_test_add_func("/policy/running-limit", test_only_so_many_run);
}
