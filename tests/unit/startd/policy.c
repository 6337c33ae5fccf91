/* What the policy, the negotiator and a declared duration do to a running job.
 * The clock starts 1 s before a beat of the default POLLING_INTERVAL. */
#include "tests/unit/startd/rig.h"

#define SECONDS(count) ((int64_t)(count)*MS_PER_S)
#define SUSPENDS_UNDER_LOAD "WANT_SUSPEND = true\nSUSPEND = LoadAvg > 4\nCONTINUE = LoadAvg < 1\n"
#define BRIEF "MachineMaxVacateTime = 10\n"

/* With job 1 running, and no timer but those of the policy. */
static struct rig *running(const char *config, const char *job)
{
    struct rig *rig = rig_in_touch(config);
    startd_pause_updates(rig->core, true);
    rig_claim(rig, 1, "slot1", job);
    startd_job_started(rig->core, rig_id(1), NULL, rig->now_ms);
    EXPECT(rig, "run 1 in slot1_1; STARTED 1");
    return rig;
}

/* Nothing happens until that moment, and then the story does. */
#define EXPECT_AT(rig, elapsed_ms, story)                                                          \
    do {                                                                                           \
        rig_pass_to(rig, -1 + (elapsed_ms));                                                       \
        EXPECT(rig, "");                                                                           \
        rig_pass_to(rig, elapsed_ms);                                                              \
        EXPECT(rig, story);                                                                        \
    } while (0)

static bool sleeps(const struct rig *rig)
{
    return startd_next_work_ms(rig->core) == NEVER;
}

static void evict(struct rig *rig, enum eviction manner, const char *reason)
{
    struct message message = {MESSAGE_EVICT, .evict = {rig_id(1), manner, (char *)reason}};
    startd_receive(rig->core, &message, rig->now_ms);
}

static void set_load(struct rig *rig, double load)
{
    startd_observe(rig->core, (struct machine_readings){.load_average = load});
}

static void answer(struct rig *rig, struct job_usage usage)
{
    usage.at_ms = rig->now_ms;
    startd_job_measured(rig->core, rig_id(1), &usage);
}

static void expect_held(struct rig *rig, int code, int subcode, const char *reason)
{
    rig_end(rig, 1, CLAIM_EVICTED);
    EXPECT(rig, "ENDED 1 failed");
    g_assert_cmpint(rig->code, ==, code);
    g_assert_cmpint(rig->subcode, ==, subcode);
    g_assert_cmpstr(rig->reason, ==, reason);
}

/* Replaces the core by one that adopts job 1 as the keeper recorded it. */
static void restart(struct rig *rig, const char *job)
{
    rig_restart(rig);
    startd_pause_updates(rig->core, true);
    AUTO_MESSAGE offer = rig_offer(rig, 1, "slot1", job);
    startd_adopt(rig->core, rig_id(1), &offer.claim, rig->identity);
    startd_job_started(rig->core, rig_id(1), NULL, RIG_START_MS);
    startd_connected(rig->core, rig->now_ms);
    startd_keeper_ready(rig->core, rig->now_ms, rig->now_ms);
    rig_welcome(rig);
}

static void test_only_a_changing_policy_is_polled(void)
{
    OWNED(rig) *constant = running("use POLICY : Always_Run_Jobs", "");
    g_assert_true(sleeps(constant));

    static const char policy[] = "PREEMPT = TARGET.Late";
    OWNED(rig) *settled = running(policy, "Late = false");
    EXPECT_AT(settled, SECONDS(1), "");
    g_assert_true(sleeps(settled));

    OWNED(rig) *changing = running(policy, "Late = Age > 20\nAge = time() - TARGET.JobStart");
    EXPECT_AT(changing, SECONDS(21), "interrupt 1; Vacating 1");
}

static void test_preempt_keeps_the_promised_time(void)
{
    OWNED(rig) *rig = running("PREEMPT = LoadAvg > 4\nMAXJOBRETIREMENTTIME = 50 * Cpus\n"
                              "MachineMaxVacateTime = TARGET.Grace\n",
                              "RequestCpus = 2\nGrace = 7\n");
    set_load(rig, 5);
    EXPECT_AT(rig, SECONDS(1), "Retiring 1");
    set_load(rig, 0);
    evict(rig, EVICT_RETIRING, "wanted");
    evict(rig, EVICT_REPRIEVE, "");
    EXPECT_AT(rig, SECONDS(93), "interrupt 1; Vacating 1");
    EXPECT_AT(rig, SECONDS(100), "kill 1; Killing 1");
    rig_end(rig, 1, CLAIM_EVICTED);
    EXPECT(rig, "ENDED 1 evicted");
    g_assert_cmpstr(rig->reason, ==, "the machine's PREEMPT is true");
    g_assert_true(sleeps(rig));
}

static void test_a_job_may_shorten_its_retirement_or_spend_it_vacating(void)
{
    static const struct {
        const char *job;
        int soft_s, hard_s;
    } cases[] = {
        {"MaxJobRetirementTime = 50", 40, 50},
        {"MaxJobRetirementTime = 500", 90, 100},
        {"JobMaxVacateTime = 30", 70, 100},
        {"JobMaxVacateTime = TARGET.Cpus", 99, 100},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        OWNED(rig) *rig = running(BRIEF "MAXJOBRETIREMENTTIME = 100", cases[i].job);
        evict(rig, EVICT_DRAINING, "drained");
        EXPECT(rig, "Retiring 1");
        EXPECT_AT(rig, SECONDS(cases[i].soft_s), "interrupt 1; Vacating 1");
        EXPECT_AT(rig, SECONDS(cases[i].hard_s), "kill 1; Killing 1");
    }
}

static void test_want_vacate_and_kill_cut_the_notice(void)
{
    OWNED(rig) *abrupt = running("PREEMPT = true\nWANT_VACATE = false", "");
    EXPECT_AT(abrupt, SECONDS(1), "kill 1; Killing 1");

    OWNED(rig) *rig = running("KILL = State == \"Preempting\" && $(ActivityTimer) > 10", "");
    evict(rig, EVICT_QUICK, "wanted");
    EXPECT(rig, "interrupt 1; Vacating 1");
    EXPECT_AT(rig, SECONDS(11), "kill 1; Killing 1");
}

static void test_the_harshest_eviction_counts(void)
{
    OWNED(rig) *rig = running("", "");
    evict(rig, EVICT_DRAINING, "drained");
    evict(rig, EVICT_DRAINING, "drained");
    EXPECT(rig, "Retiring 1");
    g_assert_true(sleeps(rig));
    evict(rig, EVICT_REPRIEVE, "");
    evict(rig, EVICT_REPRIEVE, "");
    EXPECT(rig, "Busy 1");
    evict(rig, EVICT_RETIRING, "for job 7.0");
    evict(rig, EVICT_DRAINING, "drained");
    evict(rig, EVICT_REPRIEVE, "");
    evict(rig, EVICT_QUICK, "again");
    EXPECT(rig, "interrupt 1; Vacating 1");
    evict(rig, EVICT_FAST, "now");
    rig_end(rig, 1, CLAIM_EVICTED);
    evict(rig, EVICT_FAST, "now");
    EXPECT(rig, "kill 1; Killing 1; ENDED 1 evicted");
    g_assert_cmpstr(rig->reason, ==, "for job 7.0");
}

static void test_a_reprieve_ends_a_retirement(void)
{
    OWNED(rig) *rig = running("MAXJOBRETIREMENTTIME = 3600", "");
    evict(rig, EVICT_RETIRING, "wanted");
    evict(rig, EVICT_REPRIEVE, "");
    rig_pass_to(rig, SECONDS(7200));
    EXPECT(rig, "Retiring 1; Busy 1");
    evict(rig, EVICT_FAST, "now");
    EXPECT(rig, "kill 1; Killing 1");
}

static void test_a_retirement_is_not_carried_over_to_another_connection(void)
{
    OWNED(rig) *rig = running("MAXJOBRETIREMENTTIME = 3600", "");
    evict(rig, EVICT_RETIRING, "wanted");
    startd_disconnected(rig->core, rig->now_ms);
    startd_connected(rig->core, rig->now_ms);
    rig_welcome(rig);
    rig_pass_to(rig, SECONDS(7200));
    EXPECT(rig, "Retiring 1; MACHINE 1; Busy 1");
}

static void test_suspension_is_not_run_time(void)
{
    OWNED(rig) *rig = running(SUSPENDS_UNDER_LOAD BRIEF "MAXJOBRETIREMENTTIME = 100", "");
    evict(rig, EVICT_RETIRING, "wanted");
    EXPECT(rig, "Retiring 1");
    set_load(rig, 5);
    EXPECT_AT(rig, SECONDS(1), "suspend 1; Suspended 1");
    rig_pass_to(rig, SECONDS(200));
    set_load(rig, 0);
    EXPECT_AT(rig, SECONDS(201), "continue 1; Retiring 1");
    EXPECT_AT(rig, SECONDS(290), "interrupt 1; Vacating 1");
}

static void test_a_suspensible_job_is_preempted_only_once_suspended(void)
{
    OWNED(rig) *rig = running(SUSPENDS_UNDER_LOAD "PREEMPT = true", "");
    rig_pass_to(rig, SECONDS(100));
    set_load(rig, 5);
    EXPECT_AT(rig, SECONDS(101), "suspend 1; Suspended 1");
    EXPECT_AT(rig, SECONDS(106), "interrupt 1; Vacating 1");
}

static void test_want_hold_needs_preempt(void)
{
    OWNED(rig) *evicted = running("WANT_HOLD = true", "");
    evict(evicted, EVICT_QUICK, "wanted");
    rig_end(evicted, 1, CLAIM_EVICTED);
    EXPECT(evicted, "interrupt 1; Vacating 1; ENDED 1 evicted");

    OWNED(rig) *rig = running("PREEMPT = true\nWANT_HOLD = PREEMPT\nWANT_HOLD_SUBCODE = Cpus\n"
                              "WANT_HOLD_REASON = strcat(\"not \", Owner)",
                              "Owner = \"u\"\nRequestCpus = 3");
    EXPECT_AT(rig, SECONDS(1), "interrupt 1; Vacating 1");
    expect_held(rig, 21, 3, "not u");
}

static void test_a_declared_duration_is_enforced(void)
{
    OWNED(rig) *punctual = running("", "AllowedJobDuration = 60");
    rig_pass_to(punctual, SECONDS(60) + 500);
    rig_end(punctual, 1, CLAIM_EXITED);
    EXPECT(punctual, "ENDED 1 exited");
    g_assert_true(sleeps(punctual));

    OWNED(rig) *late = running("MAXJOBRETIREMENTTIME = 3600", "AllowedJobDuration = 60");
    EXPECT_AT(late, SECONDS(60) + 999, "interrupt 1; Vacating 1");
    expect_held(late, 46, 0, "the job exceeded its allowed job duration of 60 s");

    OWNED(rig) *both = running("", "AllowedJobDuration = 60\nAllowedExecuteDuration = 30");
    EXPECT_AT(both, SECONDS(30) + 999, "interrupt 1; Vacating 1");
    expect_held(both, 47, 0, "the job exceeded its allowed execute duration of 30 s");
}

static void test_the_templates_on_run_time(void)
{
    OWNED(rig) *limited = running("use POLICY : Limit_Job_Runtimes(100)", "");
    EXPECT_AT(limited, SECONDS(101), "interrupt 1; Vacating 1");

    OWNED(rig) *rig =
        running("MAXJOBRETIREMENTTIME = 3600\nuse POLICY : Hold_If_Runtime_Exceeds(50)",
                "JobCurrentStartDate = 1798214219");
    EXPECT_AT(rig, SECONDS(51), "interrupt 1; Vacating 1");
    expect_held(rig, 21, 103, "ran for more than 50 seconds");
}

static void test_the_templates_on_usage(void)
{
    static const struct {
        struct job_usage usage;
        int subcode;
        const char *reason;
    } cases[] = {
        {{.resident_kib = 102401}, 102, "used more memory than it requested"},
        {{.disk_kib = 501}, 104, "used more disk than it requested"},
        {{.cpu_ms = 9500}, 101, "used more cores than it requested"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        OWNED(rig) *rig = running(
            "use POLICY : Hold_If_Memory_Exceeded, Hold_If_Disk_Exceeded, Hold_If_Cpus_Exceeded",
            "RequestMemory = 100\nRequestDisk = 500\nMemoryUsage = 999");
        EXPECT_AT(rig, SECONDS(1), "measure disk 1");
        g_assert_true(sleeps(rig));
        answer(rig, (struct job_usage){.resident_kib = 102400, .disk_kib = 500});
        EXPECT_AT(rig, SECONDS(6), "measure disk 1");
        answer(rig, cases[i].usage);
        EXPECT(rig, "interrupt 1; Vacating 1");
        expect_held(rig, 21, cases[i].subcode, cases[i].reason);
    }
}

static void test_a_template_does_not_make_draining_evict(void)
{
    OWNED(rig) *rig = running("use POLICY : Preempt_If_Memory_Exceeded", "RequestMemory = 1");
    evict(rig, EVICT_DRAINING, "drained");
    rig_pass_to(rig, SECONDS(100000));
    EXPECT(rig, "measure 1; Retiring 1");
    answer(rig, (struct job_usage){.resident_kib = 2048});
    EXPECT(rig, "interrupt 1; Vacating 1");
}

static void test_a_new_startd_carries_on(void)
{
    OWNED(rig) *rig = running("WANT_SUSPEND = true\nSUSPEND = TotalJobSuspendTime == 0\n"
                              "CONTINUE = TotalJobSuspendTime >= 30\n" BRIEF,
                              "AllowedJobDuration = 60");
    EXPECT_AT(rig, SECONDS(1), "suspend 1; Suspended 1");
    rig_pass_to(rig, SECONDS(20));
    restart(rig, "AllowedJobDuration = 60");
    EXPECT(rig, "suspend 1; MACHINE 1; Suspended 1");
    EXPECT_AT(rig, SECONDS(31), "continue 1; Busy 1");
    EXPECT_AT(rig, SECONDS(60) + 999, "interrupt 1; Vacating 1");
    restart(rig, "AllowedJobDuration = 60");
    EXPECT(rig, "interrupt 1; MACHINE 1; Vacating 1");
    EXPECT_AT(rig, SECONDS(71), "kill 1; Killing 1");
    expect_held(rig, 46, 0, "the job exceeded its allowed job duration of 60 s");
}

static void test_a_new_startd_knows_why_a_job_was_suspended(void)
{
    OWNED(rig) *rig = running("WANT_SUSPEND = true\nSUSPEND = DiskUsage > 9\nCONTINUE = !SUSPEND",
                              "DiskUsage = 1");
    EXPECT_AT(rig, SECONDS(1), "measure disk 1");
    answer(rig, (struct job_usage){.disk_kib = 10});
    EXPECT(rig, "suspend 1; Suspended 1");
    restart(rig, "DiskUsage = 1");
    EXPECT(rig, "suspend 1; MACHINE 1; Suspended 1; measure disk 1");
    answer(rig, (struct job_usage){.disk_kib = 9});
    EXPECT(rig, "continue 1; Busy 1");
}

static void test_a_retirement_outlasts_the_startd_only_if_still_wanted(void)
{
    OWNED(rig) *asked = running("MAXJOBRETIREMENTTIME = 1000", "");
    evict(asked, EVICT_RETIRING, "wanted");
    EXPECT(asked, "Retiring 1");
    restart(asked, "");
    rig_pass_to(asked, SECONDS(2000));
    EXPECT(asked, "continue 1; MACHINE 1; Retiring 1; Busy 1");

    OWNED(rig) *rig = running("PREEMPT = TotalJobRunTime < 3\nMAXJOBRETIREMENTTIME = 1000", "");
    EXPECT_AT(rig, SECONDS(1), "Retiring 1");
    rig_pass_to(rig, SECONDS(10));
    restart(rig, "");
    EXPECT(rig, "continue 1; MACHINE 1; Retiring 1");
    EXPECT_AT(rig, SECONDS(400), "interrupt 1; Vacating 1");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/startd/policy/only-a-changing-policy-is-polled",
                    test_only_a_changing_policy_is_polled);
    g_test_add_func("/startd/policy/preempt-keeps-the-promised-time",
                    test_preempt_keeps_the_promised_time);
    g_test_add_func("/startd/policy/a-job-may-shorten-its-retirement-or-spend-it-vacating",
                    test_a_job_may_shorten_its_retirement_or_spend_it_vacating);
    g_test_add_func("/startd/policy/a-retirement-is-not-carried-over-to-another-connection",
                    test_a_retirement_is_not_carried_over_to_another_connection);
    g_test_add_func("/startd/policy/want-vacate-and-kill-cut-the-notice",
                    test_want_vacate_and_kill_cut_the_notice);
    g_test_add_func("/startd/policy/the-harshest-eviction-counts",
                    test_the_harshest_eviction_counts);
    g_test_add_func("/startd/policy/a-reprieve-ends-a-retirement",
                    test_a_reprieve_ends_a_retirement);
    g_test_add_func("/startd/policy/suspension-is-not-run-time", test_suspension_is_not_run_time);
    g_test_add_func("/startd/policy/a-suspensible-job-is-preempted-only-once-suspended",
                    test_a_suspensible_job_is_preempted_only_once_suspended);
    g_test_add_func("/startd/policy/want-hold-needs-preempt", test_want_hold_needs_preempt);
    g_test_add_func("/startd/policy/a-declared-duration-is-enforced",
                    test_a_declared_duration_is_enforced);
    g_test_add_func("/startd/policy/the-templates-on-run-time", test_the_templates_on_run_time);
    g_test_add_func("/startd/policy/the-templates-on-usage", test_the_templates_on_usage);
    g_test_add_func("/startd/policy/a-template-does-not-make-draining-evict",
                    test_a_template_does_not_make_draining_evict);
    g_test_add_func("/startd/policy/a-new-startd-carries-on", test_a_new_startd_carries_on);
    g_test_add_func("/startd/policy/a-retirement-outlasts-the-startd-only-if-still-wanted",
                    test_a_retirement_outlasts_the_startd_only_if_still_wanted);
    g_test_add_func("/startd/policy/a-new-startd-knows-why-a-job-was-suspended",
                    test_a_new_startd_knows_why_a_job_was_suspended);
    return g_test_run();
}
