/* The life of claims in the startd's core. */
#include "tests/unit/startd/rig.h"

#define QUIET "UPDATE_INTERVAL = 100000\n"
#define ONE_CORE "RequestCpus = 1\n"
#define TWO_GPUS "MACHINE_RESOURCE_GPUs = CUDA0, CUDA1\n"

static void start(struct rig *rig, int cluster)
{
    startd_job_started(rig->core, rig_id(cluster), "/scratch", rig->now_ms);
}

static void test_a_job_from_claim_to_forget(void)
{
    OWNED(rig) *rig = rig_in_touch("");
    rig_claim(rig, 1, "slot1", ONE_CORE);
    EXPECT(rig, "run 1 in slot1_1");
    start(rig, 1);
    EXPECT(rig, "STARTED 1");
    g_assert_true(rig_holds(rig->identity, "DSlotId == 1 && CondorScratchDir == \"/scratch\""));
    rig_end(rig, 1, CLAIM_EXITED);
    EXPECT(rig, "ENDED 1 exited");
    rig_send(rig, MESSAGE_FORGET, 1);
    EXPECT(rig, "forget 1");
}

static void test_repeats_change_nothing(void)
{
    OWNED(rig) *rig = rig_in_touch("");
    for (int i = 0; i < 2; i++) {
        rig_claim(rig, 1, "slot1", ONE_CORE);
        start(rig, 1);
        rig_send(rig, MESSAGE_FORGET, 1);
        rig_send(rig, MESSAGE_STOP, 1);
    }
    EXPECT(rig, "run 1 in slot1_1; STARTED 1; interrupt 1; Vacating 1");
    rig_end(rig, 1, CLAIM_EVICTED);
    rig_end(rig, 1, CLAIM_EXITED);
    rig_claim(rig, 1, "slot1", ONE_CORE);
    rig_send(rig, MESSAGE_STOP, 1);
    EXPECT(rig, "ENDED 1 evicted");
}

static void test_room_and_numbers_come_back_at_the_end(void)
{
    OWNED(rig) *rig = rig_in_touch("");
    rig_claim(rig, 1, "slot1", "RequestCpus = 4\n");
    rig_claim(rig, 2, "slot1", "RequestCpus = 3\n");
    rig_claim(rig, 3, "slot1", "RequestCpus = 2\n");
    EXPECT(rig, "run 1 in slot1_1; run 2 in slot1_2; ENDED 3 refused");
    g_assert_cmpstr(rig->reason, ==, "slot1@node has 1 Cpus left, not 2");
    rig_end(rig, 1, CLAIM_EXITED);
    rig_claim(rig, 4, "slot1", "RequestCpus = 4\n");
    rig_claim(rig, 5, "slot1", ONE_CORE);
    EXPECT(rig, "ENDED 1 exited; run 4 in slot1_1; run 5 in slot1_3");
    rig_send(rig, MESSAGE_FORGET, 3);
    EXPECT(rig, "");
}

static void test_requirements_see_the_slot_as_it_is_now(void)
{
    OWNED(rig) *rig = rig_in_touch("START = Cpus > 4 || TARGET.Urgent\n");
    rig_claim(rig, 1, "slot1", "RequestCpus = 4\n");
    rig_claim(rig, 2, "slot1", ONE_CORE);
    rig_claim(rig, 3, "slot1", ONE_CORE "Urgent = true\n");
    EXPECT(rig, "run 1 in slot1_1; ENDED 2 refused; run 3 in slot1_2");
    g_assert_true(rig_holds(rig->slots->pdata[0], "Cpus == 8"));
}

static void test_a_static_slot_takes_one_job(void)
{
    OWNED(rig) *rig = rig_in_touch("NUM_SLOTS = 2\n");
    rig_claim(rig, 1, "slot2", ONE_CORE);
    rig_claim(rig, 2, "slot2", ONE_CORE);
    rig_claim(rig, 3, "slot3", ONE_CORE);
    rig_end(rig, 1, CLAIM_SIGNALLED);
    rig_claim(rig, 4, "slot2", ONE_CORE);
    EXPECT(rig, "run 1 in slot2; ENDED 2 refused; ENDED 3 refused; ENDED 1 signalled; "
                "run 4 in slot2");
}

static void test_ids_have_one_holder(void)
{
    OWNED(rig) *rig = rig_in_touch(TWO_GPUS);
    rig_claim(rig, 1, "slot1", "RequestGPUs = 1\n");
    rig_claim(rig, 2, "slot1", "RequestGPUs = 1\n");
    EXPECT(rig, "run 1 in slot1_1; run 2 in slot1_2");
    g_assert_true(rig_holds(rig->identity, "AssignedGPUs == \"CUDA1\""));
    rig_claim(rig, 3, "slot1", "RequestGPUs = 1\n");
    rig_end(rig, 1, CLAIM_EXITED);
    rig_end(rig, 2, CLAIM_EXITED);
    rig_claim(rig, 4, "slot1", "RequestGPUs = 2\n");
    EXPECT(rig, "ENDED 3 refused; ENDED 1 exited; ENDED 2 exited; run 4 in slot1_1");
    g_assert_true(rig_holds(rig->identity, "AssignedGPUs == \"CUDA0,CUDA1\""));
}

static void test_stop_is_soft_then_hard(void)
{
    OWNED(rig) *rig = rig_in_touch(QUIET "MachineMaxVacateTime = 60\n");
    rig_claim(rig, 1, "slot1", "JobMaxVacateTime = 1000\n");
    rig_claim(rig, 2, "slot1", "JobMaxVacateTime = 5\n");
    rig_send(rig, MESSAGE_STOP, 1);
    rig_send(rig, MESSAGE_STOP, 2);
    rig_pass_to(rig, 4999);
    EXPECT(rig, "run 1 in slot1_1; run 2 in slot1_2; interrupt 1; interrupt 2");
    rig_pass_to(rig, 59999);
    EXPECT(rig, "kill 2");
    rig_pass_to(rig, 60000);
    rig_end(rig, 1, CLAIM_EVICTED);
    EXPECT(rig, "kill 1; ENDED 1 evicted");
    g_assert_cmpstr(rig->reason, ==, "the negotiator stopped the job");
}

static void test_stop_of_a_stranger_is_answered(void)
{
    OWNED(rig) *rig = rig_in_touch("");
    rig_send(rig, MESSAGE_STOP, 7);
    EXPECT(rig, "ENDED 7 evicted");
}

static void test_results_are_resent_until_forgotten(void)
{
    OWNED(rig) *rig = rig_in_touch("");
    for (int cluster = 3; cluster > 0; cluster--) {
        rig_claim(rig, cluster, "slot1", ONE_CORE);
        start(rig, cluster);
    }
    rig_end(rig, 1, CLAIM_EXITED);
    rig_send(rig, MESSAGE_FORGET, 1);
    g_free(rig_story(rig));

    startd_disconnected(rig->core, rig->now_ms);
    rig_end(rig, 2, CLAIM_EXITED);
    EXPECT(rig, "");
    startd_connected(rig->core, rig->now_ms);
    EXPECT(rig, "MACHINE 2 3; STARTED 2; ENDED 2 exited; STARTED 3");
}

static void test_jobs_are_dead_before_their_leases_end(void)
{
    OWNED(rig) *rig = rig_in_touch(QUIET "MachineMaxVacateTime = 600\n");
    rig_claim(rig, 1, "slot1", "JobLeaseDuration = 100\n");
    rig_claim(rig, 2, "slot1", ONE_CORE);
    startd_disconnected(rig->core, rig->now_ms);
    rig_pass_to(rig, 49999);
    EXPECT(rig, "run 1 in slot1_1; run 2 in slot1_2");
    rig_pass_to(rig, 89999);
    EXPECT(rig, "interrupt 1");
    rig_pass_to(rig, 1789999);
    EXPECT(rig, "kill 1");
    rig_pass_to(rig, 2390000);
    EXPECT(rig, "interrupt 2; kill 2");
}

static void test_reconnecting_renews_the_leases(void)
{
    OWNED(rig) *rig = rig_in_touch(QUIET);
    rig_claim(rig, 1, "slot1", "JobLeaseDuration = 100\n");
    startd_disconnected(rig->core, rig->now_ms);
    rig_pass_to(rig, 40000);
    startd_connected(rig->core, rig->now_ms);
    rig_welcome(rig);
    rig_pass_to(rig, 9000000);
    EXPECT(rig, "run 1 in slot1_1; MACHINE 1");
}

static void test_a_connection_without_a_welcome_renews_nothing(void)
{
    OWNED(rig) *rig = rig_in_touch(QUIET);
    rig_claim(rig, 1, "slot1", "JobLeaseDuration = 100\n");
    startd_disconnected(rig->core, rig->now_ms);
    rig_pass_to(rig, 40000);
    startd_connected(rig->core, rig->now_ms);
    startd_disconnected(rig->core, rig->now_ms);
    startd_connected(rig->core, rig->now_ms);
    rig_pass_to(rig, 89999);
    EXPECT(rig, "run 1 in slot1_1; MACHINE 1; MACHINE 1");
    rig_pass_to(rig, 90000);
    EXPECT(rig, "interrupt 1; kill 1");
}

static void test_each_keeper_is_told_whether_the_leases_run_down(void)
{
    OWNED(rig) *rig = rig_in_touch(QUIET);
    g_assert_cmpint(rig->cut_off_ms, ==, NEVER);
    startd_disconnected(rig->core, RIG_START_MS + 5);
    EXPECT(rig, "");
    g_assert_cmpint(rig->cut_off_ms, ==, RIG_START_MS + 5);

    rig->cut_off_ms = 0;
    startd_keeper_lost(rig->core, RIG_START_MS + 6);
    startd_keeper_ready(rig->core, RIG_START_MS + 7, RIG_START_MS + 7);
    EXPECT(rig, "");
    g_assert_cmpint(rig->cut_off_ms, ==, RIG_START_MS + 5);
}

static void adopt(struct rig *rig, int cluster, const char *slot, int number, const char *job)
{
    AUTO_MESSAGE offer = rig_offer(rig, cluster, slot, job);
    OWNED(classad) *identity = classad_create(rig->context);
    classad_set_integer(identity, "DSlotId", number);
    classad_set_string(identity, "AssignedGPUs", "CUDA0");
    startd_adopt(rig->core, rig_id(cluster), &offer.claim, identity);
    start(rig, cluster);
}

static void test_a_new_startd_takes_over_what_the_keeper_holds(void)
{
    OWNED(rig) *rig = rig_create(TWO_GPUS);
    startd_connected(rig->core, rig->now_ms);
    adopt(rig, 1, "slot1", 1, "RequestCpus = 6\nRequestGPUs = 1\n");
    adopt(rig, 2, "slot1", 1, "RequestCpus = 8\nRequestGPUs = 1\n");
    rig_end(rig, 2, CLAIM_EXITED);
    EXPECT(rig, "");
    startd_keeper_ready(rig->core, rig->now_ms, rig->now_ms);
    EXPECT(rig, "MACHINE 1 2; STARTED 1; STARTED 2; ENDED 2 exited");

    rig_claim(rig, 3, "slot1", "RequestCpus = 3\n");
    rig_claim(rig, 4, "slot1", "RequestCpus = 2\nRequestGPUs = 1\n");
    EXPECT(rig, "ENDED 3 refused; run 4 in slot1_2");
    g_assert_true(rig_holds(rig->identity, "AssignedGPUs == \"CUDA1\""));
}

static void test_jobs_without_a_slot_are_stopped(void)
{
    OWNED(rig) *rig = rig_create("");
    adopt(rig, 1, "slot9", 1, ONE_CORE);
    adopt(rig, 2, "slot1", 0, ONE_CORE);
    startd_adopt(rig->core, rig_id(3), NULL, NULL);
    startd_keeper_ready(rig->core, rig->now_ms, rig->now_ms);
    EXPECT(rig, "interrupt 1; interrupt 2; interrupt 3");
}

static void test_a_restart_does_not_lengthen_a_lease(void)
{
    OWNED(rig) *rig = rig_create(QUIET);
    adopt(rig, 1, "slot1", 1, "JobLeaseDuration = 100\n");
    startd_keeper_ready(rig->core, rig->now_ms - 80000, rig->now_ms);
    EXPECT(rig, "interrupt 1");
    rig_pass_to(rig, 10000);
    EXPECT(rig, "kill 1");
}

static void test_without_a_keeper_the_slots_are_offline(void)
{
    OWNED(rig) *rig = rig_in_touch("");
    rig_claim(rig, 1, "slot1", ONE_CORE);
    rig_claim(rig, 2, "slot1", ONE_CORE);
    startd_keeper_lost(rig->core, rig->now_ms);
    rig_claim(rig, 3, "slot1", ONE_CORE);
    rig_send(rig, MESSAGE_STOP, 1);
    EXPECT(rig, "run 1 in slot1_1; run 2 in slot1_2; SLOT; ENDED 3 refused; interrupt 1");
    g_assert_true(rig_holds(rig->slots->pdata[0], "Offline && !Requirements"));

    adopt(rig, 1, "slot1", 1, ONE_CORE);
    startd_keeper_ready(rig->core, rig->now_ms, rig->now_ms);
    EXPECT(rig, "Vacating 1; interrupt 1; ENDED 2 evicted; SLOT");
    g_assert_true(rig_holds(rig->slots->pdata[0], "!Offline && Requirements"));
}

static void test_jobs_leave_nothing_behind(void)
{
    OWNED(rig) *rig = rig_in_touch("");
    for (int cluster = 1; cluster < 1000; cluster++) {
        g_autofree char *job = g_strdup_printf("RequestMemory = %d\n", cluster);
        rig_claim(rig, cluster, "slot1", job);
        rig_end(rig, cluster, CLAIM_EXITED);
        rig_send(rig, MESSAGE_FORGET, cluster);
        g_free(rig_story(rig));
    }
    startd_disconnected(rig->core, rig->now_ms);
    startd_connected(rig->core, rig->now_ms);
    rig_claim(rig, 1000, "slot1", "RequestCpus = 8\nRequestMemory = 16000\n");
    EXPECT(rig, "MACHINE; run 1000 in slot1_1");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/startd/claims/a-job-from-claim-to-forget", test_a_job_from_claim_to_forget);
    g_test_add_func("/startd/claims/repeats-change-nothing", test_repeats_change_nothing);
    g_test_add_func("/startd/claims/room-and-numbers-come-back-at-the-end",
                    test_room_and_numbers_come_back_at_the_end);
    g_test_add_func("/startd/claims/requirements-see-the-slot-as-it-is-now",
                    test_requirements_see_the_slot_as_it_is_now);
    g_test_add_func("/startd/claims/a-static-slot-takes-one-job", test_a_static_slot_takes_one_job);
    g_test_add_func("/startd/claims/ids-have-one-holder", test_ids_have_one_holder);
    g_test_add_func("/startd/claims/stop-is-soft-then-hard", test_stop_is_soft_then_hard);
    g_test_add_func("/startd/claims/stop-of-a-stranger-is-answered",
                    test_stop_of_a_stranger_is_answered);
    g_test_add_func("/startd/claims/results-are-resent-until-forgotten",
                    test_results_are_resent_until_forgotten);
    g_test_add_func("/startd/claims/jobs-are-dead-before-their-leases-end",
                    test_jobs_are_dead_before_their_leases_end);
    g_test_add_func("/startd/claims/reconnecting-renews-the-leases",
                    test_reconnecting_renews_the_leases);
    g_test_add_func("/startd/claims/a-connection-without-a-welcome-renews-nothing",
                    test_a_connection_without_a_welcome_renews_nothing);
    g_test_add_func("/startd/claims/each-keeper-is-told-whether-the-leases-run-down",
                    test_each_keeper_is_told_whether_the_leases_run_down);
    g_test_add_func("/startd/claims/a-new-startd-takes-over-what-the-keeper-holds",
                    test_a_new_startd_takes_over_what_the_keeper_holds);
    g_test_add_func("/startd/claims/jobs-without-a-slot-are-stopped",
                    test_jobs_without_a_slot_are_stopped);
    g_test_add_func("/startd/claims/a-restart-does-not-lengthen-a-lease",
                    test_a_restart_does_not_lengthen_a_lease);
    g_test_add_func("/startd/claims/without-a-keeper-the-slots-are-offline",
                    test_without_a_keeper_the_slots_are_offline);
    g_test_add_func("/startd/claims/jobs-leave-nothing-behind", test_jobs_leave_nothing_behind);
    return g_test_run();
}
