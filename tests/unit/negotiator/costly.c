/* Stories of expressions that are too much work. Work is counted in steps, never timed. */
#include "negotiator/core/parts.h"
#include "tests/unit/negotiator/stage.h"

enum {
    MACHINES = 40
};

/* Attributes in which `X0` is `seed`, and each of `X1` to `Boom` is `form` of the one before. */
static char *doubling(const char *seed, const char *form, int levels, const char *more)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s; X0 = %s; Boom = X%d", more, seed, levels);
    for (int i = 1; i <= levels; i++) {
        g_autofree char *before = g_strdup_printf("X%d", i - 1);
        g_string_append_printf(text, "; X%d = %s", i, form);
        g_string_replace(text, "@", before, 0);
    }
    return g_string_free(text, false);
}

static struct stage *stage_with_farm(const char *settings)
{
    struct stage *stage = stage_create(settings);
    for (int i = 0; i < MACHINES; i++) {
        g_autofree char *machine = g_strdup_printf("Cpus = 1; Number = %d", i);
        stage_join(stage, N0 + i, machine, NULL, 0);
    }
    return stage;
}

static void test_what_is_plainly_too_costly_is_refused(void)
{
    static const char *const bombs[][2] = {
        {"1", "@ + @"}, {"\"ab\"", "strcat(@, @)"}, {"1", "sum({@, @})"}};
    OWNED(stage) *stage = stage_with_farm("");
    for (size_t i = 0; i < G_N_ELEMENTS(bombs); i++) {
        g_autofree char *job = doubling(bombs[i][0], bombs[i][1], 60, "Rank = Boom");
        stage_offer(stage, USER1, job, 1, NULL);
        g_autofree char *news = stage_news(stage);
        g_assert_nonnull(strstr(news, "steps to evaluate"));
    }
    stage_offer(stage, USER1,
                "Rank = regexp(\"(.*.*.*)*[!]$x\", strcat(Name, Name, Name, Name, \"!x\"))", 1,
                NULL);
    expect_news("cluster 4: Rank takes more than 2000000 steps to evaluate");
    stage_offer(stage, USER1, "", 2, (char *[]){(char *)"", (char *)"Rank = A; A = B; B = A"});
    expect_news("job 5.1: Rank refers to itself, or follows more than 400 references in a row");
    stage_offer(stage, USER1, "target = [Healthy = true]", 1, NULL);
    g_autofree char *news = stage_news(stage);
    g_assert_nonnull(strstr(news, "cannot be an attribute"));
}

static void test_one_message_of_jobs_is_bounded(void)
{
    OWNED(stage) *stage = stage_create("MAX_EVALUATION_STEPS = 200000");
    g_autofree char *job = doubling("1", "@ + @", 12, "RequestMemory = Boom");
    stage_offer(stage, USER1, job, 1000, NULL);
    g_autofree char *news = stage_news(stage);
    g_assert_nonnull(strstr(news, "(MAX_EVALUATION_STEPS)"));
    g_assert_cmpuint(stage_steps(stage), <, 400000);
}

/* Cheap on the first slot, which is all that the submission is tried with; `data` is costly on each
 * of the others, but within the limit for one. */
static void test_a_costly_cluster_is_held_and_others_run(gconstpointer data)
{
    OWNED(stage) *stage =
        stage_with_farm("MAX_EVALUATION_STEPS = 500000\nSYSTEM_PERIODIC_RELEASE = true");
    g_autofree char *job = doubling("size(TARGET.Name)", "max({@, @})", 12, data);
    stage_submit(stage, USER1, job, 500);
    g_assert_cmpuint(stage_steps(stage), <, 2000000);
    stage_submit(stage, USER2, "", 1);
    expect_news("claim 2.0#1");
    stage_pass(stage, 600);
    g_autofree char *codes =
        stage_list(stage, QUERY_JOBS, "HoldReasonCode =?= 900 ? \"\" : ClusterId");
    g_assert_cmpstr(g_strstrip(codes), ==, "2");
    stage_submit(stage, USER1, "", 1);
    expect_news("claim 3.0#1");
}

static void test_costly_failures_bench_only_their_submitter(void)
{
    OWNED(stage) *stage = stage_with_farm("");
    g_autofree char *job =
        doubling("size(TARGET.Name)", "max({@, @})", 12, "Requirements = Boom < -ProcId");
    stage_offer(stage, USER1, job, 12,
                NULL); /* each is a class, takes millions of steps, and fits nowhere */
    uint64_t before = stage_steps(stage);
    stage_send(stage, USER1, (struct message){.kind = MESSAGE_COMMIT});
    g_assert_cmpuint(stage_steps(stage) - before, <, 30000000);
    stage_submit(stage, USER1, "", 1);
    stage_submit(stage, USER2, "", 1);
    expect_news("claim 3.0#1");
    g_autofree char *reason =
        stage_list(stage, QUERY_WHY_JOBS, "ClusterId == 2 ? Reasons[0] : \"\"");
    g_assert_cmpstr(g_strstrip(reason), ==, "costly");
    for (int second = 0; second < 5; second++)
        stage_pass(stage, 1);
    expect_news("claim 2.0#1");
}

static void test_a_costly_policy_holds_its_job(void)
{
    OWNED(stage) *stage = stage_create("");
    g_autofree char *job =
        doubling("1", "@ + @", 14, "PeriodicRemove = Boom > time(); PeriodicRelease = true");
    stage_submit(stage, USER1, job, 1);
    stage_submit(stage, USER1, "PeriodicHold = !PeriodicHold", 1);
    stage_pass(stage, 60);
    expect_jobs("HoldReasonCode", "900 900");
    expect_jobs("ClusterId == 1 ? HoldReason : 0",
                "PeriodicRemove takes more than 20000 steps to evaluate, or refers to itself 0");
    g_assert_cmpint(negotiator_next_work_ms(stage->negotiator), ==, NEVER);
}

static void test_a_costly_constraint_makes_short_pages(void)
{
    OWNED(stage) *stage = stage_create("");
    g_autofree char *job = doubling("1", "@ + @", 16, "A = 1");
    stage_submit(stage, USER1, job, 100);
    struct query_message query = {QUERY_JOBS, selection_create(), g_ptr_array_new()};
    query.selection.constraint = classad_parse_builtin(stage->setup.context, "Boom > 0");
    stage_send(stage, USER2, (struct message){.kind = MESSAGE_QUERY, .query = query});
    AUTO_MESSAGE answer = stage_take(stage, MESSAGE_PAGE).message;
    g_assert_nonnull(answer.page.cursor);
    g_assert_cmpuint(answer.page.ads->len, >, 0);
    g_assert_cmpuint(answer.page.ads->len, <, 10);
}

static void test_a_small_slot_stays_small_beside_a_large_one(void)
{
    OWNED(stage) *stage = stage_create("");
    g_autoptr(GString) large = g_string_new("Cpus = 1");
    for (int i = 0; i < 1000; i++)
        g_string_append_printf(large, "; Extra%d = true", i);
    stage_join(stage, N0, large->str, NULL, 0);
    stage_join(stage, N1, "Cpus = 1", NULL, 0);
    const struct slot *small = stage->negotiator->farm->by_row->pdata[1];
    g_assert_cmpuint(classad_own_bytes(classad_base(small->ad)), <, 2000);
}

void add_costly_stories(void)
{
    g_test_add_func("/negotiator/costly/a-small-slot-stays-small-beside-a-large-one",
                    test_a_small_slot_stays_small_beside_a_large_one);
    g_test_add_func("/costly/refused", test_what_is_plainly_too_costly_is_refused);
    g_test_add_func("/costly/message", test_one_message_of_jobs_is_bounded);
    g_test_add_data_func("/costly/requirements", "Requirements = Number > 0 && Boom > 0",
                         test_a_costly_cluster_is_held_and_others_run);
    g_test_add_data_func("/costly/rank", "Rank = Number > 0 ? Boom : 0",
                         test_a_costly_cluster_is_held_and_others_run);
    g_test_add_func("/costly/benched", test_costly_failures_bench_only_their_submitter);
    g_test_add_func("/costly/policy", test_a_costly_policy_holds_its_job);
    g_test_add_func("/costly/constraint", test_a_costly_constraint_makes_short_pages);
}
