/* Stories of jobs and machines, each told through the messages that the core gets and sends. */
#include "tests/unit/negotiator/stage.h"

static void test_a_freed_core_is_matched_at_once(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 3", NULL, 0);
    stage_submit(stage, USER1, "RequestCpus = 2", 2);
    expect_news("claim 1.0#1");
    stage_start(stage, N0, CLAIM(1, 0, 1));
    expect_slots("strcat(Name, \":\", Cpus)", "slot1@n0:1 slot1_1:2");
    g_assert_cmpint(negotiator_next_work_ms(stage->negotiator), ==, NEVER);

    stage_pass(stage, 30);
    stage_end(stage, N0, CLAIM(1, 0, 1), CLAIM_EXITED);
    expect_news("claim 1.1#1");
    expect_history("RemoteWallClockTime", "30.0");
    expect_history("strcat(ProcId, JobStatus, ExitCode, LastRemoteHost)", "040slot1_1");
}

static void test_a_submission_is_all_or_nothing(void)
{
    OWNED(stage) *stage = stage_create("MAX_JOBS_PER_SUBMISSION = 5");
    stage_offer(stage, USER1, "", 2, NULL);
    stage_offer(stage, USER1, "", 2, (char *[]){(char *)"", (char *)"RequestMemory = -1"});
    stage_send(stage, USER1, (struct message){.kind = MESSAGE_COMMIT});
    expect_news("job 2.1: RequestMemory is not a number from zero up no submission is under way");

    stage_offer(stage, USER1, "", 6, NULL);
    expect_news("more than 5 jobs at once (MAX_JOBS_PER_SUBMISSION)");
    stage_offer(stage, USER1, "JobStatus = 2", 1, NULL);
    expect_news("job 4.0: JobStatus must be 1 (idle) or 5 (held)");

    stage_offer(stage, USER1, "", 2, NULL);
    stage_leave(stage, USER1);
    stage_offer(stage, USER1, "", 2, NULL);
    expect_jobs("ProcId", "");
    stage_restart(stage);
    expect_jobs("ProcId", "");
    g_assert_cmpint(stage_submit(stage, USER1, "", 1), ==, 7);
}

static void test_a_submitter_cannot_forge_the_queues_record(void)
{
    OWNED(stage) *stage = stage_create("");
    const char *forged = "user = \"user2\"; QDate = 1; ClaimedSlot = \"x\"; ProcId = 9";
    stage_offer(stage, USER1, forged, 1, (char *[]){(char *)forged});
    stage_send(stage, USER1, (struct message){.kind = MESSAGE_COMMIT});
    stage_restart(stage);
    stage_offer(stage, USER1, "", 1, (char *[]){(char *)"owner = \"user2\""});
    expect_news("job 2.0: you are user1 to this pool, and cannot submit as user2");
    expect_jobs("join(\",\", Owner, splitUserName(User)[0], QDate, ClaimedSlot, ProcId)",
                "user1,user1,1800000000,0");
    expect_act(USER2, ACTION_REMOVE, JOB(1, 0), "belongs to another user");
    stage_join(stage, USER1, "Cpus = 1", NULL, 0);
    expect_news("only a machine or an administrator may add a machine");
}

static void test_a_restart_keeps_jobs_claims_and_their_counts(void)
{
    OWNED(stage) *stage = stage_create("LICENCE_LIMIT = 1");
    const char *machine = "Cpus = 4; MachineResources = \"Cpus Fpga\"; Fpga = 1";
    stage_join(stage, N0, machine, NULL, 0);
    stage_submit(stage, USER1, "RequestFpga = 1", 2);
    stage_submit(stage, USER1, "ConcurrencyLimits = \"licence\"", 2);
    stage_submit(stage, USER1, "", 1);
    expect_news("claim 1.0#1 claim 2.0#1 claim 3.0#1");

    /* The third claim never reached the machine. */
    stage_restart(stage);
    stage_join(stage, N0, machine, (struct claim_id[]){CLAIM(1, 0, 1), CLAIM(2, 0, 1)}, 2);
    expect_news("claim 3.0#2");
    expect_jobs("JobStatus", "2 1 2 1 2");
    stage_end(stage, N0, CLAIM(1, 0, 1), CLAIM_EXITED);
    stage_end(stage, N0, CLAIM(2, 0, 1), CLAIM_SIGNALLED);
    expect_news("claim 1.1#1 claim 2.1#1");
    stage_restart(stage);
    expect_history("ExitBySignal", "true false");
}

static void test_a_lease_runs_out_and_the_old_attempt_counts_for_nothing(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "JobLeaseDuration = 100", 1);
    stage_leave(stage, N0);
    stage_join(stage, N1, "Cpus = 1", NULL, 0);
    stage_pass(stage, 99);
    expect_news("claim 1.0#1");
    stage_pass(stage, 1);
    expect_news("claim 1.0#2");

    stage_join(stage, N0, "Cpus = 1", &CLAIM(1, 0, 1), 1);
    expect_news("stop 1.0#1");
    stage_end(stage, N0, CLAIM(1, 0, 1), CLAIM_EXITED);
    stage_end(stage, N0, CLAIM(1, 0, 2), CLAIM_EXITED);
    g_assert_cmpint(stage_take(stage, MESSAGE_FORGET).message.forget.attempt, ==, 1);
    expect_jobs("RemoteHost", "slot1@n1");
}

static void test_a_machine_across_a_network_has_time_to_notice_a_cut(void)
{
    OWNED(stage) *stage = stage_create("NEGOTIATOR_LISTEN = *\nCONNECTION_TIMEOUT = 30");
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "JobLeaseDuration = 100", 1);
    stage_leave(stage, N0);
    stage_join(stage, N1, "Cpus = 1", NULL, 0);
    stage_pass(stage, 129);
    expect_news("claim 1.0#1");
    stage_pass(stage, 1);
    expect_news("claim 1.0#2");
}

static void test_a_lease_stays_what_the_machine_was_told(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "JobLeaseDuration = NumJobStarts > 0 ? 5 : 100", 1);
    stage_start(stage, N0, CLAIM(1, 0, 1));
    stage_leave(stage, N0);
    stage_join(stage, N1, "Cpus = 1", NULL, 0);
    stage_pass(stage, 99);
    expect_news("claim 1.0#1");
    stage_pass(stage, 1);
    expect_news("claim 1.0#2");
}

static void test_after_a_restart_a_machine_has_time_to_notice(void)
{
    OWNED(stage) *stage = stage_create("NEGOTIATOR_LISTEN = *\nCONNECTION_TIMEOUT = 20");
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "JobLeaseDuration = 5", 1);
    stage_restart(stage);
    stage_join(stage, N1, "Cpus = 1", NULL, 0);
    stage_pass(stage, 24);
    expect_news("");
    stage_pass(stage, 1);
    expect_news("claim 1.0#2");
}

static void join_as_n1_without_claims(struct stage *stage, peer_id connection)
{
    struct machine_message arrival = {g_strdup("n1"), classad_array_create(),
                                      g_array_new(false, false, sizeof(struct claim_id))};
    stage_send(stage, connection, (struct message){.kind = MESSAGE_MACHINE, .machine = arrival});
}

static void test_a_machine_is_not_believed_on_an_earlier_connection(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N1, "Cpus = 1", NULL, 0);
    g_assert_cmpuint(stage_take(stage, MESSAGE_WELCOME).to, ==, N1);
    stage_submit(stage, USER1, "", 1);
    join_as_n1_without_claims(stage, N0);
    expect_news("claim 1.0#1 n1 has joined on a later connection");
    stage_leave(stage, N1);
    join_as_n1_without_claims(stage, N0);
    expect_jobs("JobStatus", "2");

    join_as_n1_without_claims(stage, N1 + 1);
    expect_jobs("JobStatus", "1");
}

static void test_a_job_released_while_it_is_stopping_waits_for_that(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 2", NULL, 0);
    stage_submit(stage, USER1, "", 1);
    expect_act(USER1, ACTION_RELEASE, JOB(1, 0), "is not held");
    expect_act(USER1, ACTION_HOLD, JOB(1, 0), "");
    expect_news("claim 1.0#1 stop 1.0#1");
    expect_act(USER1, ACTION_RELEASE, JOB(1, EVERY_PROC), "");
    stage_restart(stage);
    stage_join(stage, N0, "Cpus = 2", &CLAIM(1, 0, 1), 1);
    expect_news("stop 1.0#1");
    stage_end(stage, N0, CLAIM(1, 0, 1), CLAIM_EVICTED);
    expect_news("claim 1.0#2");
}

static void test_a_removed_job_leaves_when_its_room_is_free(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "", 3);
    expect_act(USER1, ACTION_REMOVE, JOB(1, 1), "");
    expect_act(USER1, ACTION_REMOVE, JOB(1, 0), "");
    expect_act(USER1, ACTION_HOLD, JOB(1, 0), "is already being removed");
    expect_news("claim 1.0#1 stop 1.0#1");
    expect_jobs("JobStatus", "3 1");
    stage_end(stage, N0, CLAIM(1, 0, 1), CLAIM_EXITED);
    expect_news("claim 1.2#1");
    expect_history("strcat(ProcId, \":\", JobStatus)", "0:3 1:3");
}

static void test_a_refusal_does_not_spin(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "", 1);
    stage_end(stage, N0, CLAIM(1, 0, 1), CLAIM_REFUSED);
    expect_news("claim 1.0#1");
    stage_pass(stage, 2);
    expect_news("claim 1.0#2");
    stage_end(stage, N0, CLAIM(1, 0, 2), CLAIM_FAILED);
    expect_jobs("strcat(JobStatus, NumJobStarts, HoldReason)", "50as the test says");
}

static void test_only_a_policy_that_reads_the_clock_sets_a_timer(void)
{
    OWNED(stage) *stage = stage_create("NEGOTIATOR_INTERVAL = 20");
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "Requirements = false", 1);
    g_assert_cmpint(negotiator_next_work_ms(stage->negotiator), ==, NEVER);
    stage_submit(stage, USER1, "Requirements = time() > QDate + 30", 1);
    stage_pass(stage, 20);
    expect_news("");
    stage_pass(stage, 20);
    expect_news("claim 2.0#1");
}

static void test_a_new_machine_tells_apart_jobs_that_were_alike(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 9; Requirements = false", NULL, 0);
    stage_offer(stage, USER1, "", 3,
                (char *[]){(char *)"Colour = 1", (char *)"Colour = 2", (char *)"Colour = 1"});
    stage_send(stage, USER1, (struct message){.kind = MESSAGE_COMMIT});
    stage_join(stage, N1, "Cpus = 9; Requirements = Likes; Likes = TARGET.Colour == 2", NULL, 0);
    expect_news("claim 1.1#1");
}

/* user1 runs eight cores for one half-life, through a restart; after `rest_s`, how many of 50 cores
 * does it get against user2, who is new? */
static size_t share_after(int64_t rest_s)
{
    OWNED(stage) *stage = stage_create("PRIORITY_HALFLIFE = 1000");
    stage_join(stage, N0, "Cpus = 8", NULL, 0);
    stage_submit(stage, USER1, "RequestCpus = 8", 1);
    stage->now_ms += (int64_t)900 * MS_PER_S;
    stage_restart(stage);
    stage_join(stage, N0, "Cpus = 8", &CLAIM(1, 0, 1), 1);
    stage_pass(stage, 100);
    stage_end(stage, N0, CLAIM(1, 0, 1), CLAIM_EXITED);
    stage->now_ms += rest_s * MS_PER_S;
    stage_restart(stage);
    stage_submit(stage, USER1, "", 50);
    stage_submit(stage, USER2, "", 50);
    stage_join(stage, N0, "Cpus = 50", NULL, 0);
    g_autofree char *news = stage_news(stage);
    g_auto(GStrv) pieces = g_strsplit(news, "claim 2.", -1);
    return g_strv_length(pieces) - 1;
}

static void test_past_use_costs_share_until_it_fades(void)
{
    g_assert_cmpuint(share_after(0), ==, 5);     /* priorities of 4.25 and 0.5 */
    g_assert_cmpuint(share_after(1000), ==, 9);  /* 2.125 */
    g_assert_cmpuint(share_after(4000), ==, 25); /* both at the floor */
}

/* The types of the events that the agent is given, and the number of the last. */
static char *ask_for_events(struct stage *stage, int64_t *written_through)
{
    stage_send(stage, AGENT1,
               (struct message){.kind = MESSAGE_WANT_EVENTS, .written_through = *written_through});
    GString *types = g_string_new(NULL);
    AUTO_MESSAGE answer = stage_take(stage, MESSAGE_EVENTS).message;
    for (size_t i = 0; i < answer.events.ads->len; i++) {
        const struct classad *event = answer.events.ads->pdata[i];
        g_string_append_printf(types, "%s%d", i ? " " : "",
                               (int)classad_integer_of(event, "EventTypeNumber", -1));
        *written_through = classad_integer_of(event, "EventNumber", 0);
    }
    return g_string_free(types, false);
}

static void test_events_are_kept_until_the_agent_has_written_them(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "UserLog = \"/a.log\"", 1);
    stage_submit(stage, USER2, "UserLog = \"/b.log\"; Requirements = false", 1);
    stage_start(stage, N0, CLAIM(1, 0, 1));
    stage_start(stage, N0, CLAIM(1, 0, 1));
    expect_act(USER1, ACTION_HOLD, JOB(1, 0), "");
    int64_t lost = 0, written = 0;
    expect_text(ask_for_events(stage, &lost), "0 1 4 12");
    stage_restart(stage);
    expect_text(ask_for_events(stage, &written), "0 1 4 12");

    stage_send(stage, AGENT1, (struct message){MESSAGE_WANT_EVENTS, .written_through = written});
    g_assert_cmpuint(stage->heard->len, ==, 0);
    expect_act(USER1, ACTION_RELEASE, JOB(1, 0), "");
    AUTO_MESSAGE nudge = stage_take(stage, MESSAGE_EVENTS).message;
    g_assert_cmpuint(nudge.events.ads->len, ==, 0);
    int64_t from_the_start = 0;
    expect_text(ask_for_events(stage, &from_the_start), "13");
}

static void test_long_listings_come_whole_in_pages(void)
{
    OWNED(stage) *stage = stage_create("");
    g_autoptr(GString) rising = g_string_new("0"), falling = g_string_new("599");
    for (int proc = 1; proc < 600; proc++) {
        g_string_append_printf(rising, " %d", proc);
        g_string_append_printf(falling, " %d", 599 - proc);
    }
    stage_submit(stage, USER1, "", 600);
    expect_jobs("ProcId", rising->str);
    for (int page = 0; page < 3; page++)
        expect_act(USER1, ACTION_REMOVE, JOB(1, EVERY_PROC), "");
    expect_history("ProcId", falling->str);
}

void add_stories(void)
{
    static const struct {
        const char *name;
        GTestFunc tell;
    } stories[] = {
#define STORY(name) {"/negotiator/" #name, test_##name}
        STORY(a_freed_core_is_matched_at_once),
        STORY(a_submission_is_all_or_nothing),
        STORY(a_submitter_cannot_forge_the_queues_record),
        STORY(a_restart_keeps_jobs_claims_and_their_counts),
        STORY(a_lease_runs_out_and_the_old_attempt_counts_for_nothing),
        STORY(a_machine_across_a_network_has_time_to_notice_a_cut),
        STORY(a_lease_stays_what_the_machine_was_told),
        STORY(after_a_restart_a_machine_has_time_to_notice),
        STORY(a_machine_is_not_believed_on_an_earlier_connection),
        STORY(a_job_released_while_it_is_stopping_waits_for_that),
        STORY(a_removed_job_leaves_when_its_room_is_free),
        STORY(a_refusal_does_not_spin),
        STORY(only_a_policy_that_reads_the_clock_sets_a_timer),
        STORY(a_new_machine_tells_apart_jobs_that_were_alike),
        STORY(past_use_costs_share_until_it_fades),
        STORY(events_are_kept_until_the_agent_has_written_them),
        STORY(long_listings_come_whole_in_pages),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(stories); i++)
        g_test_add_func(stories[i].name, stories[i].tell);
}
