/* The commands before and after a job, in a real keeper. */
#include <sched.h>
#include <signal.h>

#include "tests/unit/startd/keeper_rig.h"

#define TELL_END "echo $CROFT_JOB_OUTCOME $CROFT_JOB_CODE >$RIG/"

static void test_errands_surround_the_job(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    struct test_job job = {
        1,
        "cd $_CONDOR_SCRATCH_DIR; test -z \"$RIG\" && ! test -e $(cat private)/ticket && "
        "cp in out; sleep 100 & echo $! >stray; exit 7",
        .before = "cat $CROFT_PRIVATE_DIR/ticket >in; cd $CROFT_PRIVATE_DIR; "
                  "pwd >$_CONDOR_SCRATCH_DIR/private; echo noted >note",
        .after = "! test -e /proc/$(cat stray) && ! test -e ticket && "
                 "cat out $CROFT_PRIVATE_DIR/note $CROFT_PRIVATE_DIR/ticket >$RIG/sent && " TELL_END
                 "exit",
    };
    keeper_rig_run(rig, job);
    keeper_rig_run(rig, (struct test_job){2, "kill -9 $$", .after = TELL_END "signal"});
    EXPECT_END(rig, 1, EXITED, 7);
    EXPECT_END(rig, 2, SIGNALLED, SIGKILL);
    EXPECT_FILE(rig, "sent", "admit one\nnoted\nadmit one\n");
    EXPECT_FILE(rig, "exit", "exited 7\n");
    EXPECT_FILE(rig, "signal", "signalled 9\n");
}

static void test_an_errand_says_why_it_failed(void)
{
    static const struct {
        struct test_job job;
        Keeper__Outcome outcome;
        int code, subcode;
        const char *reason;
    } examples[] = {
        {{1, "touch ran", .before = "seq 9999; echo 13 2 no in.dat; exit 1",
          .after = "touch $RIG/ran"},
         KEEPER__OUTCOME__FAILED,
         13,
         2,
         "no in.dat"},
        {{2, "true", .after = "echo 12 28 disk full; exit 1"},
         KEEPER__OUTCOME__FAILED,
         12,
         28,
         "disk full"},
        {{3, "true", .before = "echo it broke badly >&2; exit 3"},
         KEEPER__OUTCOME__FAILED,
         13,
         0,
         "the step before the job exited with status 3: it broke badly"},
        {{4, "true", .after = "kill -9 $$"},
         KEEPER__OUTCOME__FAILED,
         12,
         0,
         "the step after the job died of signal 9"},
        {{5, "touch ran", .before = "echo 0 0 no link; exit 1"},
         KEEPER__OUTCOME__REFUSED,
         0,
         0,
         "the step before the job: no link"},
        {{6, "true", .after = "echo 0 0 no link; exit 1"},
         KEEPER__OUTCOME__EVICTED,
         0,
         0,
         "the step after the job: no link"},
    };
    OWNED(keeper_rig) *rig = keeper_rig_create();
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        keeper_rig_run(rig, examples[i].job);
        const Keeper__Result *result = keeper_rig_result(rig, examples[i].job.cluster);
        g_assert_cmpint(result->outcome, ==, examples[i].outcome);
        g_assert_cmpint(result->code, ==, examples[i].code);
        g_assert_cmpint(result->subcode, ==, examples[i].subcode);
        g_assert_cmpstr(result->reason, ==, examples[i].reason);
    }
    g_assert_false(keeper_rig_check(rig, "test -e ran"));
}

static void restart_keeper(struct keeper_rig *rig)
{
    keeper_rig_stop(rig, SIGKILL);
    keeper_rig_connect(rig);
}

static void test_errands_outlast_keepers(void)
{
    OWNED(keeper_rig) *rig = keeper_rig_create();
    keeper_rig_run(rig, (struct test_job){1, "exit 5", .before = "cd $RIG; echo >first; " AWAIT_GO,
                                          .after = "cd $RIG; rm go; echo >last; " AWAIT_GO});
    EXPECT_FILE(rig, "first", "\n");
    restart_keeper(rig);
    g_assert_false(keeper_rig_state(rig, 1)->has_started_ms);
    g_assert_true(keeper_rig_check(rig, "touch go"));
    keeper_rig_await_start(rig, 1);
    EXPECT_FILE(rig, "last", "\n");
    restart_keeper(rig);
    g_assert_null(keeper_rig_state(rig, 1)->result);
    g_assert_true(keeper_rig_check(rig, "touch go"));
    EXPECT_END(rig, 1, EXITED, 5);
}

static void test_stopping_a_claim_stops_its_errands(void)
{
    static const struct {
        struct test_job job;
        Keeper__Request__WhatCase order;
    } examples[] = {
        {{1, "touch ran", .before = "trap 'exit 0' TERM; echo $$ >$RIG/pid; " LINGER},
         KEEPER__REQUEST__WHAT_INTERRUPT},
        {{2, "true", .after = "echo $$ >$RIG/pid; " LINGER}, KEEPER__REQUEST__WHAT_INTERRUPT},
        {{3, "true", .after = "trap '' TERM; echo $$ >$RIG/pid; " LINGER},
         KEEPER__REQUEST__WHAT_KILL},
        {{4, "echo $$ >pid; " LINGER, .after = "touch $RIG/ran"}, KEEPER__REQUEST__WHAT_KILL},
    };
    OWNED(keeper_rig) *rig = keeper_rig_create();
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        keeper_rig_run(rig, examples[i].job);
        g_free(keeper_rig_read(rig, "pid"));
        keeper_rig_order(rig, examples[i].order, examples[i].job.cluster);
        EXPECT_END(rig, examples[i].job.cluster, EVICTED, 0);
        keeper_rig_await_death(rig, "pid");
        g_assert_true(keeper_rig_check(rig, "rm pid && ! test -e ran"));
    }
}

/* On one processor the shepherd often acts on the signal before the keeper that sent it goes on. */
static void test_an_interrupted_job_is_followed_by_its_errand(void)
{
    cpu_set_t allowed;
    cpu_set_t one = {0};
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_SET(sched_getcpu(), &one);
    g_assert_no_errno(sched_setaffinity(0, sizeof one, &one));
    OWNED(keeper_rig) *rig = keeper_rig_create();
    for (int cluster = 1; cluster <= 100; cluster++) {
        keeper_rig_run(rig, (struct test_job){cluster, LINGER, .after = TELL_END "end"});
        keeper_rig_await_start(rig, cluster);
        g_assert_no_errno(sched_setscheduler(rig->keeper, SCHED_IDLE, &(struct sched_param){0}));
        keeper_rig_order(rig, KEEPER__REQUEST__WHAT_INTERRUPT, cluster);
        EXPECT_END(rig, cluster, EVICTED, 0);
        g_assert_true(keeper_rig_check(rig, "grep -qx 'evicted 0' end && rm end"));
    }
    sched_setaffinity(0, sizeof allowed, &allowed);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/startd/errands/surround-the-job", test_errands_surround_the_job);
    g_test_add_func("/startd/errands/say-why-they-failed", test_an_errand_says_why_it_failed);
    g_test_add_func("/startd/errands/outlast-keepers", test_errands_outlast_keepers);
    g_test_add_func("/startd/errands/stop-with-the-claim", test_stopping_a_claim_stops_its_errands);
    g_test_add_func("/startd/errands/follow-an-interrupt",
                    test_an_interrupted_job_is_followed_by_its_errand);
    return g_test_run();
}
