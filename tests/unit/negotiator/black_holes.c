/* Stories of machines on which jobs fail at once, and of jobs that fail everywhere. */
#include "tests/unit/negotiator/stage.h"

#define SETTINGS "QUARANTINE_FAILURES = 3"
#define expect_quarantines(wanted)                                                                 \
    expect_text(stage_list(stage, QUERY_PARENT_SLOTS, "QuarantinedOwner ?: Quarantined ?: \"-\""), \
                wanted)

/* Fails every job that the machines from `first` to `last` are sent, until none comes. Jobs on the
 * others run on. Returns how many failed. */
static int fail_jobs_on(struct stage *stage, peer_id first, peer_id last)
{
    int failed = 0;
    while (stage->heard->len > 0) {
        struct letter letter =
            stage_take(stage, g_array_index(stage->heard, struct letter, 0).message.kind);
        if (letter.message.kind == MESSAGE_CLAIM) {
            stage_start(stage, letter.to, letter.message.claim.id);
            if (letter.to >= first && letter.to <= last) {
                stage_exit(stage, letter.to, letter.message.claim.id, 127);
                failed++;
            }
        }
        message_clear(&letter.message);
    }
    return failed;
}

/* Each user has a job running well on N0, and more waiting. */
static struct stage *stage_with_healthy_jobs(const char *settings, peer_id last_user)
{
    struct stage *stage = stage_create(settings);
    stage_join(stage, N0, last_user == USER1 ? "Cpus = 1" : "Cpus = 2", NULL, 0);
    for (peer_id user = USER1; user <= last_user; user++)
        stage_submit(stage, user, "Cmd = \"/good\"", 1);
    for (peer_id user = USER1; user <= last_user; user++)
        stage_submit(stage, user, "Cmd = \"/good\"", 20);
    fail_jobs_on(stage, 0, 0);
    stage_pass(stage, 30);
    return stage;
}

static void test_a_machine_is_closed_and_tried_again(void)
{
    OWNED(stage) *stage = stage_with_healthy_jobs(SETTINGS, USER2);
    stage_join(stage, N1, "Cpus = 1", NULL, 0);
    g_assert_cmpint(fail_jobs_on(stage, N1, N1), ==, 6);
    expect_quarantines("- true");

    stage_leave(stage, N1);
    stage_join(stage, N1, "Cpus = 1", NULL, 0);
    stage_pass(stage, 299);
    g_assert_cmpint(fail_jobs_on(stage, N1, N1), ==, 0);
    stage_pass(stage, 1);
    g_assert_cmpint(fail_jobs_on(stage, N1, N1), ==, 2);
    stage_pass(stage, 599);
    expect_quarantines("- true");

    stage_pass(stage, 1);
    expect_quarantines("- -");
    AUTO_MESSAGE mended = stage_take(stage, MESSAGE_CLAIM).message;
    stage_exit(stage, N1, mended.claim.id, 0);
    g_assert_cmpint(fail_jobs_on(stage, N1, N1), ==, 6); /* it had a clean record again */
}

static void test_one_user_closes_it_only_to_itself(void)
{
    OWNED(stage) *stage = stage_with_healthy_jobs(SETTINGS, USER1);
    stage_join(stage, N1, "Cpus = 1", NULL, 0);
    g_assert_cmpint(fail_jobs_on(stage, N1, N1), ==, 3);
    expect_quarantines("- user1");
    stage_submit(stage, USER2, "", 1);
    expect_news("claim 3.0#1");
}

static void test_broken_jobs_close_nothing(void)
{
    OWNED(stage) *stage = stage_create(SETTINGS);
    stage_join(stage, N0, "Cpus = 4", NULL, 0);
    stage_submit(stage, USER1, "Cmd = \"/good\"", 1);
    stage_submit(stage, USER2, "Cmd = \"/good\"", 1);
    fail_jobs_on(stage, 0, 0);
    stage_pass(stage, 600);
    stage_join(stage, N1, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "Cmd = \"/broken\"", 30);
    stage_submit(stage, USER2, "Cmd = \"/broken\"", 30);
    g_assert_cmpint(fail_jobs_on(stage, N0, N1), ==, 60);
    expect_quarantines("- -");
}

static void test_a_short_success_elsewhere_is_evidence(void)
{
    OWNED(stage) *stage = stage_create(SETTINGS);
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "", 1);
    stage_join(stage, N1, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "", 4);
    g_assert_cmpint(fail_jobs_on(stage, N1, N1), ==, 4);
    expect_quarantines("- -");
    stage_exit(stage, N0, CLAIM(1, 0, 1), 0);
    stage_submit(stage, USER1, "", 9);
    g_assert_cmpint(fail_jobs_on(stage, N1, N1), ==, 1);
    expect_quarantines("- user1");
}

static void test_most_of_the_farm_stays_open(void)
{
    OWNED(stage) *stage = stage_with_healthy_jobs(SETTINGS, USER1);
    for (peer_id machine = N1; machine < N0 + 8; machine++)
        stage_join(stage, machine, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "Cmd = \"/good\"", 50);
    g_assert_cmpint(fail_jobs_on(stage, N1, N0 + 7), ==, 70);
    expect_quarantines("- user1 user1 - - - - -");
}

static void test_it_can_be_off(void)
{
    OWNED(stage) *stage = stage_with_healthy_jobs("QUARANTINE_FAILURES = 0", USER2);
    stage_join(stage, N1, "Cpus = 1", NULL, 0);
    g_assert_cmpint(fail_jobs_on(stage, N1, N1), ==, 40);
}

void add_black_hole_stories(void)
{
    g_test_add_func("/quarantine/closed", test_a_machine_is_closed_and_tried_again);
    g_test_add_func("/quarantine/one-user", test_one_user_closes_it_only_to_itself);
    g_test_add_func("/quarantine/broken-jobs", test_broken_jobs_close_nothing);
    g_test_add_func("/quarantine/short-success", test_a_short_success_elsewhere_is_evidence);
    g_test_add_func("/quarantine/bounded", test_most_of_the_farm_stays_open);
    g_test_add_func("/quarantine/off", test_it_can_be_off);
}
