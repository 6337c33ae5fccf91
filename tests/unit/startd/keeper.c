/* The real keeper, with real processes. */
#include <errno.h>
#include <signal.h>

#include "tests/unit/startd/keeper_rig.h"

static void run(struct keeper_rig *rig, int cluster, const char *script)
{
    keeper_rig_run(rig, (struct test_job){.cluster = cluster, .script = script});
}

static void test_exit_status_signal_and_usage(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    run(rig, 1, "exit 42");
    run(rig, 2, "kill -USR2 $$");
    run(rig, 3, "dd if=/dev/zero of=/dev/null bs=200M count=1");
    EXPECT_END(rig, 1, EXITED, 42);
    EXPECT_END(rig, 2, SIGNALLED, SIGUSR2);
    const Keeper__Result *hungry = keeper_rig_result(rig, 3);
    g_assert_cmpint(hungry->peak_memory_kib, >, 200000);
    g_assert_cmpint(hungry->user_cpu_ms + hungry->system_cpu_ms, >, 0);
}

static void test_a_shepherd_starts_afresh_with_each_job(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    run(rig, 1, "echo $PPID >shepherd; dd if=/dev/zero of=/dev/null bs=200M count=1");
    EXPECT_END(rig, 1, EXITED, 0);
    g_assert_true(keeper_rig_check(rig, "kill -USR1 $(cat shepherd)"));
    run(rig, 2, "test $PPID = $(cat shepherd)");
    EXPECT_END(rig, 2, EXITED, 0);
    g_assert_cmpint(keeper_rig_result(rig, 2)->peak_memory_kib, <, 200000);

    g_assert_true(keeper_rig_check(
        rig, "kill -9 $(cat shepherd); while test -e /proc/$(cat shepherd); do sleep 0.02; done"));
    run(rig, 3, "true");
    EXPECT_END(rig, 3, EXITED, 0);
}

static void test_output_and_error_may_share_a_file(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    g_assert_true(keeper_rig_check(rig, "echo one >in; echo an older and longer text >both"));
    keeper_rig_run(rig, (struct test_job){1, "cat; echo two >&2; echo three", .input = "in",
                                          .output = "both", .error = "./both"});
    EXPECT_END(rig, 1, EXITED, 0);
    EXPECT_FILE(rig, "both", "one\ntwo\nthree\n");
}

static void test_a_job_inherits_nothing(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    keeper_rig_run(rig, (struct test_job){1, "ls /proc/$$/fd; true", .output = "fds"});
    keeper_rig_run(rig, (struct test_job){2, "exec grep -E '^Sig(Blk|Ign)' /proc/self/status",
                                          .output = "signals"});
    run(rig, 3, "test $$ = $(cut -d' ' -f6 /proc/$$/stat)");
    EXPECT_END(rig, 1, EXITED, 0);
    EXPECT_END(rig, 2, EXITED, 0);
    EXPECT_END(rig, 3, EXITED, 0);
    EXPECT_FILE(rig, "fds", "0\n1\n2\n");
    EXPECT_FILE(rig, "signals", "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
}

static void test_failures_name_the_file(void)
{
    static const struct {
        struct test_job job;
        enum hold_code code;
        int error_number;
        const char *reason;
    } examples[] = {
        {{1, "true", .directory = "/no/dir"}, HOLD_BAD_INITIAL_DIR, ENOENT, "directory /no/dir"},
        {{2, "true", .input = "absent"}, HOLD_UNABLE_TO_OPEN_INPUT, ENOENT, "/absent: No such"},
        {{3, "true", .input = "."}, HOLD_UNABLE_TO_OPEN_INPUT, EISDIR, "input file"},
        {{4, "true", .output = "no/out"}, HOLD_UNABLE_TO_OPEN_OUTPUT, ENOENT, "/no/out"},
        {{5, "true", .error = "no/err"}, HOLD_UNABLE_TO_OPEN_OUTPUT, ENOENT, "/no/err"},
        {{6, .executable = "absent"}, HOLD_FAILED_TO_CREATE_PROCESS, ENOENT, "/absent: No such"},
        {{7, .executable = "config"}, HOLD_FAILED_TO_CREATE_PROCESS, EACCES, "chmod +x"},
        {{8, .executable = "bare"}, HOLD_FAILED_TO_CREATE_PROCESS, ENOEXEC, "begin with a #!"},
        {{9, .executable = "dos"}, HOLD_FAILED_TO_CREATE_PROCESS, ENOENT, "carriage return"},
        {{10, .executable = "odd"}, HOLD_FAILED_TO_CREATE_PROCESS, ENOENT, "interpreter"},
    };
    OWNED(keeper_rig) *rig = keeper_rig_create();
    g_assert_true(keeper_rig_check(rig, "echo true >bare; printf '#!/bin/sh\\r\\n' >dos; "
                                        "echo '#!/no/sh' >odd; chmod +x bare dos odd"));
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        int cluster = examples[i].job.cluster;
        keeper_rig_run(rig, examples[i].job);
        EXPECT_END(rig, cluster, FAILED, examples[i].code);
        g_assert_cmpint(keeper_rig_result(rig, cluster)->subcode, ==, examples[i].error_number);
        g_assert_nonnull(strstr(keeper_rig_result(rig, cluster)->reason, examples[i].reason));
        g_assert_false(keeper_rig_state(rig, cluster)->has_started_ms);
    }
}

static void test_a_broken_machine_is_not_the_jobs_fault(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    g_assert_true(keeper_rig_check(rig, "rmdir execute"));
    run(rig, 1, "true");
    EXPECT_END(rig, 1, REFUSED, 0);
    g_assert_true(keeper_rig_check(rig, "mkdir execute; rm -r keeper"));
    run(rig, 2, "true");
    EXPECT_END(rig, 2, REFUSED, 0);
}

static void test_nothing_outlives_the_job(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    run(rig, 1,
        "setsid env -i sh -c 'setsid sleep 100 & echo $! >stray; wait' & "
        "until test -s stray; do sleep 0.02; done");
    EXPECT_END(rig, 1, EXITED, 0);
    g_assert_true(keeper_rig_check(rig, "! test -e /proc/$(cat stray)"));
}

static void test_scratch_goes_but_not_what_it_links_to(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    run(rig, 1,
        "set -e; mkdir precious; touch precious/file; ln -s $PWD/precious $_CONDOR_SCRATCH_DIR; "
        "cd $_CONDOR_SCRATCH_DIR; mkdir -p shut/in $(seq -s / 3000); chmod 0 shut/in shut .");
    EXPECT_END(rig, 1, EXITED, 0);
    g_assert_true(keeper_rig_check(rig, "test -e precious/file && test -z \"$(ls execute)\""));
}

static void test_stopping_is_soft_or_hard(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    keeper_rig_run(rig, (struct test_job){1,
                                          "trap 'echo saved >soft' USR1; echo >set; "
                                          "while true; do " LINGER "; done",
                                          .stop_signal = SIGUSR1});
    EXPECT_FILE(rig, "set", "\n");
    keeper_rig_await_start(rig, 1);
    keeper_rig_order(rig, KEEPER__REQUEST__WHAT_INTERRUPT, 1);
    EXPECT_FILE(rig, "soft", "saved\n");
    g_assert_null(keeper_rig_state(rig, 1)->result);
    keeper_rig_order(rig, KEEPER__REQUEST__WHAT_KILL, 1);
    EXPECT_END(rig, 1, EVICTED, 0);
}

static void test_a_job_stuck_at_its_input_can_be_stopped(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    g_assert_true(keeper_rig_check(rig, "mkfifo pipe"));
    keeper_rig_run(rig, (struct test_job){1, "true", .input = "pipe"});
    run(rig, 2, "true");
    EXPECT_END(rig, 2, EXITED, 0);
    keeper_rig_order(rig, KEEPER__REQUEST__WHAT_INTERRUPT, 1);
    EXPECT_END(rig, 1, EVICTED, 0);
}

static void test_a_new_keeper_adopts_jobs_and_results(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    run(rig, 1, "echo $PPID >shepherd; " AWAIT_GO "exit 7");
    run(rig, 2, "until test -e later; do sleep 0.02; done; exit 8");
    run(rig, 3, LINGER);
    keeper_rig_await_start(rig, 3);
    keeper_rig_stop(rig, SIGKILL);
    g_assert_true(keeper_rig_check(rig, "touch go"));
    keeper_rig_await_death(rig, "shepherd");

    keeper_rig_connect(rig);
    EXPECT_END(rig, 1, EXITED, 7);
    g_assert_cmpstr((const char *)keeper_rig_state(rig, 2)->record.data, ==, "record");
    g_assert_null(keeper_rig_state(rig, 2)->result);
    g_assert_true(keeper_rig_check(rig, "touch later"));
    EXPECT_END(rig, 2, EXITED, 8);
    keeper_rig_order(rig, KEEPER__REQUEST__WHAT_INTERRUPT, 3);
    EXPECT_END(rig, 3, EVICTED, 0);
}

static void test_results_stay_until_forgotten(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    run(rig, 1, "true");
    run(rig, 2, "echo once >>runs");
    EXPECT_END(rig, 1, EXITED, 0);
    EXPECT_END(rig, 2, EXITED, 0);
    keeper_rig_order(rig, KEEPER__REQUEST__WHAT_FORGET, 1);
    run(rig, 2, "echo again >>runs");
    run(rig, 3, "true");
    EXPECT_END(rig, 3, EXITED, 0);
    keeper_rig_disconnect(rig);
    keeper_rig_connect(rig);
    g_assert_null(keeper_rig_state(rig, 1));
    EXPECT_END(rig, 2, EXITED, 0);
    EXPECT_FILE(rig, "runs", "once\n");
}

static void test_a_job_does_not_outlive_its_shepherd(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    run(rig, 1,
        "setsid sh -c 'echo $$ >stray; exec sleep 100' & echo $$ >job; echo $PPID >shepherd; "
        "exec env -i sleep 100");
    g_free(keeper_rig_read(rig, "stray"));
    g_free(keeper_rig_read(rig, "shepherd"));
    keeper_rig_stop(rig, SIGKILL);
    g_assert_true(keeper_rig_check(rig, "kill -9 $(cat shepherd)"));
    keeper_rig_connect(rig);
    EXPECT_END(rig, 1, EVICTED, 0);
    keeper_rig_await_death(rig, "job");
    keeper_rig_await_death(rig, "stray");
}

static void test_a_torn_spool_file_is_an_eviction(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    run(rig, 1, "true");
    EXPECT_END(rig, 1, EXITED, 0);
    keeper_rig_stop(rig, SIGKILL);
    g_assert_true(
        keeper_rig_check(rig, "truncate -s -3 keeper/1.0.1; touch keeper/2.0.1 keeper/x"));
    keeper_rig_connect(rig);
    EXPECT_END(rig, 1, EVICTED, 0);
    EXPECT_END(rig, 2, EVICTED, 0);
}

static void test_a_job_does_not_go_unattended_for_ever(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    keeper_rig_say_unattended(rig, NEVER);
    keeper_rig_run(rig, (struct test_job){1, "echo $$ >brief; " LINGER, .unattended_ms = 50});
    run(rig, 2, LINGER);
    keeper_rig_await_start(rig, 1);
    keeper_rig_await_start(rig, 2);
    g_free(keeper_rig_read(rig, "brief"));
    keeper_rig_disconnect(rig);
    keeper_rig_await_death(rig, "brief");
    keeper_rig_connect(rig);
    EXPECT_END(rig, 1, EVICTED, 0);
    g_assert_null(keeper_rig_state(rig, 2)->result);
}

/* What the keeper said when it was last ready. */
static int64_t unattended_since_ms(const struct keeper_rig *rig)
{
    const Keeper__Report *report = rig->reports->pdata[rig->reports->len - 1];
    g_assert_cmpint(report->what_case, ==, KEEPER__REPORT__WHAT_READY_UNATTENDED_SINCE_MS);
    return report->ready_unattended_since_ms;
}

static void test_no_daemons_end_lengthens_a_lease(void)
{
    const int64_t hour_ms = INT64_C(3600) * MS_PER_S,
                  cut_off_ms = g_get_real_time() / 1000 - hour_ms;
    OWNED(keeper_rig) *rig = keeper_rig_create();
    keeper_rig_run(rig, (struct test_job){1, LINGER, .unattended_ms = hour_ms});
    keeper_rig_await_start(rig, 1);
    keeper_rig_say_unattended(rig, cut_off_ms);
    EXPECT_END(rig, 1, EVICTED, 0);

    keeper_rig_disconnect(rig);
    keeper_rig_connect(rig);
    g_assert_cmpint(unattended_since_ms(rig), ==, cut_off_ms);
    keeper_rig_stop(rig, SIGKILL);
    keeper_rig_connect(rig);
    g_assert_cmpint(unattended_since_ms(rig), ==, cut_off_ms);

    keeper_rig_say_unattended(rig, NEVER);
    run(rig, 2, "true");
    EXPECT_END(rig, 2, EXITED, 0);
    keeper_rig_stop(rig, SIGKILL);
    keeper_rig_connect(rig);
    g_assert_cmpint(unattended_since_ms(rig), >=, cut_off_ms + hour_ms);
}

static void test_sigterm_evicts_every_job(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    run(rig, 1, "trap 'echo saved >soft; exit 0' TERM; echo >polite; " LINGER);
    run(rig, 2, "trap '' TERM; echo $$ >deaf; " LINGER);
    keeper_rig_await_start(rig, 1);
    keeper_rig_await_start(rig, 2);
    g_free(keeper_rig_read(rig, "polite"));
    g_free(keeper_rig_read(rig, "deaf"));
    g_assert_cmpint(keeper_rig_stop(rig, SIGTERM), ==, 0);
    g_assert_true(keeper_rig_check(rig, "test -s soft && ! test -e /proc/$(cat deaf)"));
    EXPECT_END(rig, 2, EVICTED, 0);
    keeper_rig_connect(rig);
    EXPECT_END(rig, 1, EVICTED, 0);
    EXPECT_END(rig, 2, EVICTED, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/startd/keeper/exit-status-signal-and-usage",
                    test_exit_status_signal_and_usage);
    g_test_add_func("/startd/keeper/output-and-error-may-share-a-file",
                    test_output_and_error_may_share_a_file);
    g_test_add_func("/startd/keeper/a-job-inherits-nothing", test_a_job_inherits_nothing);
    g_test_add_func("/startd/keeper/failures-name-the-file", test_failures_name_the_file);
    g_test_add_func("/startd/keeper/a-broken-machine-is-not-the-jobs-fault",
                    test_a_broken_machine_is_not_the_jobs_fault);
    g_test_add_func("/startd/keeper/nothing-outlives-the-job", test_nothing_outlives_the_job);
    g_test_add_func("/startd/keeper/scratch-goes-but-not-what-it-links-to",
                    test_scratch_goes_but_not_what_it_links_to);
    g_test_add_func("/startd/keeper/stopping-is-soft-or-hard", test_stopping_is_soft_or_hard);
    g_test_add_func("/startd/keeper/a-job-stuck-at-its-input-can-be-stopped",
                    test_a_job_stuck_at_its_input_can_be_stopped);
    g_test_add_func("/startd/keeper/a-new-keeper-adopts-jobs-and-results",
                    test_a_new_keeper_adopts_jobs_and_results);
    g_test_add_func("/startd/keeper/results-stay-until-forgotten",
                    test_results_stay_until_forgotten);
    g_test_add_func("/startd/keeper/a-job-does-not-outlive-its-shepherd",
                    test_a_job_does_not_outlive_its_shepherd);
    g_test_add_func("/startd/keeper/a-torn-spool-file-is-an-eviction",
                    test_a_torn_spool_file_is_an_eviction);
    g_test_add_func("/startd/keeper/a-job-does-not-go-unattended-for-ever",
                    test_a_job_does_not_go_unattended_for_ever);
    g_test_add_func("/startd/keeper/no-daemons-end-lengthens-a-lease",
                    test_no_daemons_end_lengthens_a_lease);
    g_test_add_func("/startd/keeper/sigterm-evicts-every-job", test_sigterm_evicts_every_job);
    g_test_add_func("/startd/keeper/a-shepherd-starts-afresh-with-each-job",
                    test_a_shepherd_starts_afresh_with_each_job);
    return g_test_run();
}
