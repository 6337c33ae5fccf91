/* Stories of jobs that are changed in the queue. */
#include "tests/unit/negotiator/stage.h"

#define UNCHANGED "is unchanged: "
#define HELD_BY_CLAIM " cannot change while the job has a slot; hold it first"

static char *edit(struct stage *stage, peer_id user, struct job_id id, const char *changes)
{
    struct act_message act = {ACTION_EDIT, .changes = stage_ad(stage, changes)};
    return stage_request(stage, user, act, id);
}

static char *shift(struct stage *stage, struct job_id id, int32_t step)
{
    struct act_message act = {ACTION_SHIFT_PRIORITY, .priority_step = step};
    return stage_request(stage, USER1, act, id);
}

static void test_an_edited_job_is_matched_at_once(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 4", NULL, 0);
    stage_submit(stage, USER1, "RequestCpus = 8; Colour = 1", 2);
    expect_news("");
    expect_text(edit(stage, USER1, JOB(1, 1), "RequestCpus = 4; Colour = undefined"), "");
    expect_news("claim 1.1#1");
    stage_restart(stage);
    expect_jobs("strcat(RequestCpus, isUndefined(Colour))", "8false 4true");
}

static void test_priority_orders_the_jobs(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_submit(stage, USER1, "RequestCpus = 1", 4);
    expect_text(edit(stage, USER1, JOB(1, 2), "JobPrio = 5"), "");
    expect_text(edit(stage, USER1, JOB(1, 1), "JobPrio = -1"), "");
    expect_text(shift(stage, JOB(1, 3), 3), "");
    expect_text(shift(stage, JOB(1, 3), 3), "");
    expect_text(shift(stage, JOB(1, 3), INT32_MAX),
                UNCHANGED "JobPrio must be a whole number from -2147483648 to 2147483647");
    stage_join(stage, N0, "Cpus = 4", NULL, 0);
    expect_news("claim 1.3#1 claim 1.2#1 claim 1.0#1 claim 1.1#1");
}

static void test_a_claim_keeps_its_terms(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 4", NULL, 0);
    stage_submit(stage, USER1, "RequestCpus = Threads; Threads = 2", 1);
    expect_news("claim 1.0#1");
    expect_text(edit(stage, USER1, JOB(1, 0), "Threads = 1"),
                UNCHANGED "RequestCpus" HELD_BY_CLAIM);
    expect_text(edit(stage, N0, JOB(1, 0), "AcctGroup = \"g\""),
                UNCHANGED "AcctGroup" HELD_BY_CLAIM);
    expect_text(edit(stage, USER1, JOB(1, 0), "Note = 1"), "");
    expect_news("");
    expect_act(USER1, ACTION_HOLD, JOB(1, 0), "");
    expect_text(edit(stage, USER1, JOB(1, 0), "Evictable = true"),
                UNCHANGED "Evictable" HELD_BY_CLAIM);
    stage_end(stage, N0, CLAIM(1, 0, 1), CLAIM_EVICTED);
    expect_text(edit(stage, USER1, JOB(1, 0), "Threads = 1"), "");
    expect_jobs("strcat(RequestCpus, Note, JobStatus)", "115");
}

static void test_an_edit_is_checked_as_a_submission(void)
{
    static const char *const cases[][2] = {
        {"Owner = \"user2\"", "Owner is set by the pool alone"},
        {"JobStatus = 4", "JobStatus is set by the pool alone"},
        {"CpusProvisioned = 0", "CpusProvisioned is set by the pool alone"},
        {"RequestCpus = \"many\"", "RequestCpus is not a number from zero up"},
        {"RequestCpus = 9", "too wide"},
        {"AcctGroup = \"closed\"",
         "user1 may not use the accounting group closed (GROUP_USERS_closed)"},
        {"Wanted = Requirements",
         "Requirements refers to itself, or follows more than 400 references in a row"},
        {"CurrentTime = 0",
         "CurrentTime means something in every expression, and cannot be an attribute"},
        {"Project = undefined", "Project cannot change (IMMUTABLE_JOB_ATTRS)"},
        {"Tier = 0", "only an administrator may change Tier (PROTECTED_JOB_ATTRS)"},
    };
    OWNED(stage) *stage = stage_create(
        "GROUP_NAMES = closed open\nGROUP_USERS_closed = user2\nIMMUTABLE_JOB_ATTRS = Project\n"
        "PROTECTED_JOB_ATTRS = Tier\nSUBMIT_REQUIREMENT_NAMES = Width\n"
        "SUBMIT_REQUIREMENT_Width = RequestCpus <= 8\nSUBMIT_REQUIREMENT_Width_REASON = \"too "
        "wide\"");
    stage_submit(stage, USER1, "RequestCpus = 1; Requirements = Wanted; Project = 1; Tier = 1", 1);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *changes = g_strconcat("Also = 1; ", cases[i][0], NULL);
        g_autofree char *wanted = g_strconcat(UNCHANGED, cases[i][1], NULL);
        expect_text(edit(stage, USER1, JOB(1, 0), changes), wanted);
    }
    expect_text(edit(stage, USER2, JOB(1, 0), "Also = 1"), "belongs to another user");
    expect_jobs("isUndefined(Also)", "true");

    expect_text(edit(stage, USER1, JOB(1, 0), "AcctGroup = \"open\""), "");
    expect_text(edit(stage, N0, JOB(1, 0), "AcctGroup = \"closed\"; Tier = 0"), "");
    expect_text(edit(stage, USER1, JOB(1, 0), "Also = 1"), "");
}

static void test_edits_cannot_grow_an_ad_past_its_limit(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_submit(stage, USER1, "RequestCpus = 1", 1);
    g_autofree char *filler = g_strnfill(1100000, 'x');
    g_autofree char *first = g_strdup_printf("A = \"%s\"", filler);
    g_autofree char *second = g_strdup_printf("B = \"%s\"", filler);
    expect_text(edit(stage, USER1, JOB(1, 0), first), "");
    expect_text(edit(stage, USER1, JOB(1, 0), second),
                UNCHANGED "its ad would be larger than 2097152 bytes");
}

static void test_the_site_and_the_policy_follow_an_edit(void)
{
    OWNED(stage) *stage = stage_create("APPEND_REQUIREMENTS = TARGET.Healthy");
    stage_submit(stage, USER1, "RequestCpus = 1", 1);
    expect_text(edit(stage, USER1, JOB(1, 0), "Requirements = Fast"), "");
    expect_jobs("unparse(Requirements)", "(Fast) && (TARGET.Healthy)");
    expect_text(edit(stage, USER1, JOB(1, 0), "PeriodicHold = JobStatus == 1"), "");
    expect_jobs("JobStatus", "5");
}

static void test_a_removal_is_forced(void)
{
    OWNED(stage) *stage = stage_create("");
    stage_join(stage, N0, "Cpus = 1", NULL, 0);
    stage_submit(stage, USER1, "RequestCpus = 1", 1);
    expect_news("claim 1.0#1");
    stage_leave(stage, N0);
    expect_act(USER1, ACTION_ABANDON, JOB(1, 0), "is not being removed");
    expect_act(USER1, ACTION_REMOVE, JOB(1, 0), "");
    expect_jobs("JobStatus", "3");
    expect_act(USER1, ACTION_ABANDON, JOB(1, 0), "");
    expect_jobs("JobStatus", "");
    expect_history("JobStatus", "3");
    stage_join(stage, N0, "Cpus = 1", &CLAIM(1, 0, 1), 1);
    expect_news("stop 1.0#1");
}

void add_edit_stories(void)
{
    g_test_add_func("/edits/matched-at-once", test_an_edited_job_is_matched_at_once);
    g_test_add_func("/edits/priority", test_priority_orders_the_jobs);
    g_test_add_func("/edits/claim", test_a_claim_keeps_its_terms);
    g_test_add_func("/edits/checked", test_an_edit_is_checked_as_a_submission);
    g_test_add_func("/edits/size", test_edits_cannot_grow_an_ad_past_its_limit);
    g_test_add_func("/edits/site-and-policy", test_the_site_and_the_policy_follow_an_edit);
    g_test_add_func("/edits/forced-removal", test_a_removal_is_forced);
}
