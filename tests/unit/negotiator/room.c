/* Holds and preemption when jobs, machines and croft-defrag come and go. */
#include "tests/unit/negotiator/stage.h"

enum {
    DEFRAG = FIRST_MACHINE + 9
};

#define PREEMPTS                                                                                   \
    "GROUP_NAMES = a\nGROUP_QUOTA_a = 4\nALLOW_PSLOT_PREEMPTION = true\nPREEMPTION_REQUIREMENTS "  \
    "= true"

static void order_holds(struct stage *stage, const struct hold_order *orders, guint count)
{
    GArray *holds = g_array_new(false, false, sizeof *orders);
    g_array_append_vals(holds, orders, count);
    stage_send(stage, DEFRAG, (struct message){MESSAGE_HOLDS, .holds = holds});
}

/* Four small jobs run, a 3-core job 2.0 has had two cores gathered for it, and small ones wait. */
static struct stage *gathering(void)
{
    struct stage *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 4", NULL, 0);
    stage_submit(stage, USER1, "", 4);
    stage_submit(stage, USER1, "RequestCpus = 3; RequestMemory = 700", 1);
    stage_submit(stage, USER1, "", 4);
    expect_news("claim 1.0#1 claim 1.1#1 claim 1.2#1 claim 1.3#1");

    order_holds(stage, NULL, 0);
    AUTO_MESSAGE report = stage_take(stage, MESSAGE_NEEDS).message;
    g_assert_cmpuint(report.needs.needs->len, ==, 1);
    g_assert_cmpuint(report.needs.tenants->len, ==, 4);
    const struct need *need = &g_array_index(report.needs.needs, struct need, 0);
    g_assert_cmpint(need->count, ==, 1);
    order_holds(stage, &(struct hold_order){.slot = 0, .need = need->id}, 1);

    stage_end(stage, N0, CLAIM(1, 0, 1), CLAIM_EXITED);
    stage_end(stage, N0, CLAIM(1, 1, 1), CLAIM_EXITED);
    expect_news("");
    expect_text(stage_list(stage, QUERY_PARENT_SLOTS, "join(\",\", HeldFor, HeldCpus, HeldMemory)"),
                "user1,3,700");
    return stage;
}

static void test_a_job_demoted_as_it_runs_has_overtaken(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 4", NULL, 0);
    stage_submit(stage, USER1, "", 4);
    stage_submit(stage, USER1, "RequestCpus = 2", 2);
    expect_news("claim 1.0#1 claim 1.1#1 claim 1.2#1 claim 1.3#1");
    struct act_message demote = {ACTION_SHIFT_PRIORITY, .priority_step = -1};
    for (int proc = 0; proc < 4; proc++)
        expect_text(stage_request(stage, USER1, demote, JOB(1, proc)), "");

    order_holds(stage, NULL, 0);
    AUTO_MESSAGE report = stage_take(stage, MESSAGE_NEEDS).message;
    g_assert_cmpint(g_array_index(report.needs.needs, struct need, 0).count, ==, 2);
}

static void test_held_room_goes_to_its_job(void)
{
    OWNED(stage) *stage = gathering();
    stage_end(stage, N0, CLAIM(1, 2, 1), CLAIM_EXITED);
    expect_news("claim 2.0#1");
    stage_end(stage, N0, CLAIM(1, 3, 1), CLAIM_EXITED);
    expect_news("claim 3.0#1");
}

static void test_a_hold_ends_with_its_demand(void)
{
    OWNED(stage) *stage = gathering();
    expect_act(USER1, ACTION_HOLD, JOB(2, 0), "");
    expect_news("claim 3.0#1 claim 3.1#1");
}

static void test_a_hold_ends_with_its_daemon(void)
{
    OWNED(stage) *stage = gathering();
    stage_leave(stage, DEFRAG);
    expect_news("claim 3.0#1 claim 3.1#1");
}

static void test_a_hold_ends_when_its_daemon_falls_silent(void)
{
    OWNED(stage) *stage = gathering();
    stage_pass(stage, 1);
    stage_pass(stage, 299);
    expect_news("");
    stage_pass(stage, 50);
    expect_news("claim 3.0#1 claim 3.1#1");
}

static void test_a_hold_ends_with_its_machine(void)
{
    OWNED(stage) *stage = gathering();
    stage_leave(stage, N0);
    stage_join(stage, N0, "Cpus = 2", NULL, 0);
    expect_news("claim 1.2#2 claim 1.3#2");
}

static void test_orders_that_make_no_sense_hold_nothing(void)
{
    OWNED(stage) *stage = gathering();
    order_holds(stage, (struct hold_order[]){{INT64_C(1) << 40, 1, 0}, {0, 99, 0}}, 2);
    expect_news("claim 3.0#1 claim 3.1#1");
    stage_send(stage, USER1,
               (struct message){MESSAGE_HOLDS, .holds = g_array_new(false, false, 1)});
    expect_news("only an administrator may hold room");
}

/* A job 2.0 of the owner's waits for the guest's 1.0 to retire. */
static struct stage *preempting(void)
{
    struct stage *stage = stage_create(PREEMPTS);
    stage_join(stage, N0, "Cpus = 4", NULL, 0);
    stage_submit(stage, USER1, "RequestCpus = 4", 2);
    stage_submit(stage, USER2, "RequestCpus = 2; AcctGroup = \"a\"", 1);
    stage_pass(stage, 1);
    expect_news("claim 1.0#1 evict 1.0#1");
    return stage;
}

static void test_the_room_of_a_victim_goes_to_the_job_that_evicted_it(void)
{
    OWNED(stage) *stage = preempting();
    stage_pass(stage, 3600);
    expect_news("");
    stage_end(stage, N0, CLAIM(1, 0, 1), CLAIM_EVICTED);
    expect_news("claim 2.0#1");
}

static void test_a_victim_is_reprieved_if_the_job_goes(void)
{
    OWNED(stage) *stage = preempting();
    expect_act(USER2, ACTION_REMOVE, JOB(2, 0), "");
    expect_news("reprieve 1.0#1");
}

static void test_a_victim_is_reprieved_if_the_job_starts_elsewhere(void)
{
    OWNED(stage) *stage = preempting();
    stage_join(stage, N1, "Cpus = 2", NULL, 0);
    expect_news("claim 2.0#1 reprieve 1.0#1");
}

/* Or each would be a need of its own, and be tried against the farm by itself. */
static void test_jobs_that_differ_only_in_rank_are_one_need(void)
{
    OWNED(stage) *stage = stage_create("PREEMPTION_REQUIREMENTS = TARGET.Urgent");
    stage_join(stage, N0, "Cpus = 8; Rank = TARGET.Liked; ConsumptionDisk = TARGET.Step", NULL, 0);
    stage_submit(stage, USER1, "", 8);
    stage_offer(stage, USER2, "RequestCpus = 2", 2,
                (char *[]){(char *)"Rank = 1", (char *)"Rank = Cpus"});
    stage_send(stage, USER2, (struct message){.kind = MESSAGE_COMMIT});
    order_holds(stage, NULL, 0);
    AUTO_MESSAGE report = stage_take(stage, MESSAGE_NEEDS).message;
    g_assert_cmpuint(report.needs.needs->len, ==, 1);
    g_assert_cmpint(g_array_index(report.needs.needs, struct need, 0).count, ==, 2);
}

void add_room_tests(void)
{
    g_test_add_func("/negotiator/room/a-job-demoted-as-it-runs-has-overtaken",
                    test_a_job_demoted_as_it_runs_has_overtaken);
    g_test_add_func("/negotiator/room/jobs-that-differ-only-in-rank-are-one-need",
                    test_jobs_that_differ_only_in_rank_are_one_need);
    g_test_add_func("/negotiator/room/held-room-goes-to-its-job", test_held_room_goes_to_its_job);
    g_test_add_func("/negotiator/room/a-hold-ends-with-its-demand",
                    test_a_hold_ends_with_its_demand);
    g_test_add_func("/negotiator/room/a-hold-ends-with-its-daemon",
                    test_a_hold_ends_with_its_daemon);
    g_test_add_func("/negotiator/room/a-hold-ends-when-its-daemon-falls-silent",
                    test_a_hold_ends_when_its_daemon_falls_silent);
    g_test_add_func("/negotiator/room/a-hold-ends-with-its-machine",
                    test_a_hold_ends_with_its_machine);
    g_test_add_func("/negotiator/room/orders-that-make-no-sense-hold-nothing",
                    test_orders_that_make_no_sense_hold_nothing);
    g_test_add_func("/negotiator/room/the-room-of-a-victim-goes-to-the-job-that-evicted-it",
                    test_the_room_of_a_victim_goes_to_the_job_that_evicted_it);
    g_test_add_func("/negotiator/room/a-victim-is-reprieved-if-the-job-goes",
                    test_a_victim_is_reprieved_if_the_job_goes);
    g_test_add_func("/negotiator/room/a-victim-is-reprieved-if-the-job-starts-elsewhere",
                    test_a_victim_is_reprieved_if_the_job_starts_elsewhere);
}
