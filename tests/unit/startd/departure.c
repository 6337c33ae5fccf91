#include "tests/unit/startd/rig.h"

#define MINUTE_MS (INT64_C(60) * MS_PER_S)
#define IN_AN_HOUR "STARTD_DEADLINE = 1798217819\n"

static void run(struct rig *rig, int cluster, const char *job)
{
    rig_claim(rig, cluster, "slot1", job);
    startd_job_started(rig->core, rig_id(cluster), NULL, rig->now_ms);
    g_free(rig_story(rig));
}

static void a_job_must_fit_before_the_deadline(void)
{
    OWNED(rig) *rig = rig_in_touch(IN_AN_HOUR);
    g_assert_true(rig_holds(rig->slots->pdata[0], "SlotDeadline == StartdDeadline - 60"));
    rig_claim(rig, 1, "slot1", "AllowedJobDuration = 3541");
    EXPECT(rig, "ENDED 1 refused");
    rig_claim(rig, 2, "slot1", "AllowedJobDuration = 3500");
    rig_claim(rig, 3, "slot1", "");
    EXPECT(rig, "run 2 in slot1_1; run 3 in slot1_2");
}

static void jobs_are_evicted_and_reported_before_it_leaves(void)
{
    OWNED(rig) *rig = rig_in_touch(IN_AN_HOUR "UPDATE_INTERVAL = 9999\n");
    run(rig, 1, "");
    rig_pass_to(rig, 59 * MINUTE_MS - 1);
    EXPECT(rig, "");
    rig_pass_to(rig, 59 * MINUTE_MS);
    EXPECT(rig, "MACHINE 1; STARTED 1; interrupt 1; Vacating 1");
    g_assert_cmpuint(rig->slots->len, ==, 0);
    rig_welcome(rig);
    rig_pass_to(rig, 60 * MINUTE_MS - MINUTE_MS / 6);
    EXPECT(rig, "kill 1; Killing 1");
    rig_end(rig, 1, CLAIM_EVICTED);
    EXPECT(rig, "ENDED 1 evicted");
    g_assert_cmpstr(rig->reason, ==, "the machine's time is up");
    rig_send(rig, MESSAGE_FORGET, 1);
    EXPECT(rig, "forget 1; leave");
}

static void a_silent_negotiator_does_not_keep_it_past_the_deadline(void)
{
    OWNED(rig) *rig = rig_in_touch(IN_AN_HOUR "UPDATE_INTERVAL = 9999\n");
    rig_pass_to(rig, 60 * MINUTE_MS - 1);
    EXPECT(rig, "MACHINE");
    rig_pass_to(rig, 60 * MINUTE_MS);
    EXPECT(rig, "leave");
}

static void an_idle_machine_hands_back_a_claim_that_was_on_its_way(void)
{
    OWNED(rig) *rig = rig_in_touch("STARTD_NOCLAIM_SHUTDOWN = 60\n");
    run(rig, 1, "");
    rig_pass_to(rig, 2 * MINUTE_MS);
    rig_end(rig, 1, CLAIM_EXITED);
    rig_send(rig, MESSAGE_FORGET, 1);
    g_free(rig_story(rig));
    rig_pass_to(rig, 3 * MINUTE_MS - 1);
    EXPECT(rig, "");
    rig_pass_to(rig, 3 * MINUTE_MS);
    rig_claim(rig, 2, "slot1", "");
    rig_welcome(rig);
    EXPECT(rig, "MACHINE; ENDED 2 refused");
    rig_send(rig, MESSAGE_FORGET, 2);
    EXPECT(rig, "leave");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/startd/departure/fit", a_job_must_fit_before_the_deadline);
    g_test_add_func("/startd/departure/evictions", jobs_are_evicted_and_reported_before_it_leaves);
    g_test_add_func("/startd/departure/silence",
                    a_silent_negotiator_does_not_keep_it_past_the_deadline);
    g_test_add_func("/startd/departure/idle",
                    an_idle_machine_hands_back_a_claim_that_was_on_its_way);
    return g_test_run();
}
