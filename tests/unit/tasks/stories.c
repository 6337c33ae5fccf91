/* Stories of tasks in the negotiator's core, with machines and pilots played by hand. */
#include <inttypes.h>

#include "tests/unit/negotiator/stage.h"

#define RUNNING(expr) "JobStatus == 2 ? " expr " : \"\""
#define INPUTS "strcat(ClaimedStartd, \":\", join(\",\", Task_IN))"
#define JOB_NEEDS "RequestCpus = 1; RequestMemory = 1000; RequestDisk = 1; Requirements = true; "

/* The refusal, or "". Takes the message. */
static char *ask(struct stage *stage, peer_id user, struct task_message request,
                 struct classad **ad)
{
    stage_send(stage, user, (struct message){MESSAGE_TASK, .task = request});
    for (guint i = stage->heard->len; i-- > 0;) {
        const struct message *answer = &g_array_index(stage->heard, struct letter, i).message;
        if (answer->kind != MESSAGE_PAGE && answer->kind != MESSAGE_FAILURE)
            continue;
        char *refusal = g_strdup(answer->kind == MESSAGE_FAILURE ? answer->failure : "");
        if (ad)
            *ad = classad_retain(answer->page.ads->pdata[0]);
        g_array_remove_index(stage->heard, i);
        return refusal;
    }
    g_error("there was no answer");
}

static struct task_message task_of(const struct stage *stage, const char *keys, const char *job,
                                   int files)
{
    g_autofree char *parameters =
        g_strconcat("taskName = \"t\"; outputDirectory = \"/out\"; ", keys, NULL);
    g_autofree char *template = g_strconcat(JOB_NEEDS, job, NULL);
    struct task_message request = task_message_create(TASK_SUBMIT, "");
    request.parameters = stage_ad(stage, parameters);
    request.job = stage_ad(stage, template);
    request.last = true;
    for (int i = 0; i < files; i++) {
        g_autofree char *name = g_strdup_printf("f%d", i);
        g_ptr_array_add(request.files, data_file_create(name));
    }
    return request;
}

static void submit(struct stage *stage, const char *keys, const char *job, int files)
{
    expect_text(ask(stage, USER1, task_of(stage, keys, job, files), NULL), "");
}

static char *order(struct stage *stage, peer_id user, enum task_verb verb)
{
    return ask(stage, user, task_message_create(verb, "t"), NULL);
}

static int64_t count_of(struct stage *stage, const char *name)
{
    OWNED(classad) *ad = NULL;
    expect_text(ask(stage, USER2, task_message_create(TASK_LIST, "t"), &ad), "");
    return classad_integer_of(ad, name, -1);
}

#define expect_count(name, wanted) g_assert_cmpint(count_of(stage, name), ==, wanted)

/* Of the jobs for which it is not "". */
static char *running(struct stage *stage, const char *expr)
{
    g_autofree char *all = stage_list(stage, QUERY_JOBS, expr);
    g_autoptr(GString) words = g_string_new(g_strstrip(all));
    while (g_string_replace(words, "  ", " ", 0) > 0)
        continue;
    return g_strdup(words->str);
}

#define expect_running(expr, wanted) expect_text(running(stage, RUNNING(expr)), wanted)

struct stay {
    peer_id machine;
    struct claim_id id;
};

static struct stay next_stay(struct stage *stage)
{
    struct letter letter = stage_take(stage, MESSAGE_CLAIM);
    struct stay stay = {letter.to, letter.message.claim.id};
    message_clear(&letter.message);
    return stay;
}

/* The ranges that it is given, as "first+count", and "." if there are no more. */
static char *exchange(struct stage *stage, struct stay stay, int64_t wanted,
                      const struct result *result)
{
    struct ranges_message request = ranges_message_create(stay.id, 1);
    request.wanted = wanted;
    if (result)
        g_array_append_vals(request.results, result, 1);
    stage_send(stage, stay.machine, (struct message){MESSAGE_RANGES, .ranges = request});
    AUTO_MESSAGE answer = stage_take(stage, MESSAGE_RANGES).message;
    GString *text = g_string_new(answer.ranges.is_void ? "void" : "");
    for (guint i = 0; i < answer.ranges.ranges->len; i++) {
        const struct range *range = &g_array_index(answer.ranges.ranges, struct range, i);
        g_string_append_printf(text, "%s%" PRId64 "+%" PRId64, i ? " " : "", range->first,
                               range->count);
    }
    return g_string_free(g_string_append(text, answer.ranges.is_exhausted ? "." : ""), false);
}

static void report(struct stage *stage, struct stay stay, int64_t first, int64_t count)
{
    g_free(exchange(stage, stay, 0, &(struct result){RESULT_DONE, first, .count = count}));
}

static void succeed(struct stage *stage, struct stay stay, int64_t scratch_kib, int64_t peak_mib)
{
    g_free(exchange(stage, stay, 0, &(struct result){RESULT_DONE, .scratch_kib = scratch_kib}));
    struct ended_message ended = {stay.id, stage->now_ms, CLAIM_EXITED,
                                  .peak_memory_kib = peak_mib * 1024};
    stage_send(stage, stay.machine, (struct message){MESSAGE_ENDED, .ended = ended});
}

static void join(struct stage *stage, peer_id machine, const char *attributes)
{
    stage_join(stage, machine, attributes, NULL, 0);
}

static void test_scouts_set_the_size_memory_and_scratch_of_the_rest(void)
{
    OWNED(stage) *stage = stage_create("");
    join(stage, N0, "Cpus = 1");
    submit(stage, "nScouts = 1; jobDuration = 3600", "", 100);
    expect_jobs("TaskRole", "scout");
    stage_pass(stage, 600);
    succeed(stage, next_stay(stage), 5000, 1500);
    expect_running("join(\"/\", {size(Task_IN), RequestMemory, RequestDisk})", "6/1664/30000");

    join(stage, N1, "Cpus = 2; Disk = 32000");
    expect_running("size(Task_IN)", "6 3 3");
}

static void test_a_job_is_cut_to_end_by_the_deadline_of_its_room(void)
{
    OWNED(stage) *stage = stage_create("");
    join(stage, N0, "Cpus = 1");
    struct drain_message drain = {DRAIN_GRACEFUL, selection_create(),
                                  stage->now_ms + INT64_C(1000) * MS_PER_S,
                                  .reason = g_strdup("maintenance")};
    stage_send(stage, N0, (struct message){MESSAGE_DRAIN, .drain = drain});
    g_array_set_size(stage->heard, 0);
    submit(stage, "skipScout = true; cpuTime = 100", "", 500);
    join(stage, N1, "Cpus = 1");
    expect_running("strcat(size(Task_IN), \"/\", AllowedJobDuration ?: \"-\")", "6/1000 144/-");
}

static void test_a_job_is_cut_from_the_files_that_are_where_it_runs(void)
{
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    OWNED(stage) *stage = stage_create("");
    stage->setup.catalogue = catalogue;
    stage_restart(stage);
    for (int i = 0; i < 7; i++) {
        g_autofree char *name = g_strdup_printf("f%d", i), *path = g_strdup_printf("/d/%d", i);
        OWNED(data_file) *file = data_file_create(name);
        g_free(file->dataset);
        file->dataset = g_strdup("run");
        data_file_add_replica(file, i % 2 ? "n1" : "n2.example.org", path, "test");
        catalogue_add(catalogue, file);
    }
    for (peer_id machine = N0; machine <= N1 + 1; machine++)
        join(stage, machine, "Cpus = 1");
    submit(stage,
           "inputDataset = \"run\"; skipScout = true; nFilesPerJob = 3; inputPrefix = \"root:\"",
           "", 0);
    expect_running(INPUTS, "n2:/d/0,/d/2,/d/4 n1:/d/1,/d/3,/d/5 n0:root:f6");
    expect_running("Locality", "machine machine remote");
}

static void test_input_is_retried_elsewhere_and_then_in_halves(void)
{
    OWNED(stage) *stage = stage_create("");
    join(stage, N0, "Cpus = 4");
    join(stage, N1, "Cpus = 8");
    submit(stage, "skipScout = true; nFilesPerJob = 3", "", 3);
    expect_running(INPUTS, "n0:f0,f1,f2");
    struct stay stay = next_stay(stage);
    stage_exit(stage, stay.machine, stay.id, 1);
    expect_running(INPUTS, "n1:f0,f1,f2");
    stay = next_stay(stage);
    stage_exit(stage, stay.machine, stay.id, 1);
    expect_running(INPUTS, "n0:f0 n0:f1,f2");
}

static void test_a_memory_kill_brings_more_memory_and_costs_no_attempt(void)
{
    OWNED(stage) *stage = stage_create("");
    join(stage, N0, "Cpus = 1; Memory = 3000");
    submit(stage, "skipScout = true; maxAttempt = 1", "", 1);
    static const char *const requests[] = {"1000", "2000", "3000"};
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        expect_running("RequestMemory", requests[i]);
        struct ended_message ended = {next_stay(stage).id, stage->now_ms, CLAIM_FAILED,
                                      HOLD_OUT_OF_MEMORY, .reason = g_strdup("too much memory")};
        stage_send(stage, N0, (struct message){MESSAGE_ENDED, .ended = ended});
    }
    expect_jobs("ProcId", "");
    expect_count("UnitsFailed", 1);
    expect_count("HasEnded", 1);
}

static void test_the_throttle_is_the_groups_and_uncut_work_is_demand(void)
{
    OWNED(stage) *stage =
        stage_create("GROUP_NAMES = a b\nGROUP_QUOTA_a = 12\nGROUP_QUOTA_b = 4\n"
                     "GROUP_ACCEPT_SURPLUS = true\nGROUP_TASK_MAX_WAITING_JOBS_a = 2\n"
                     "TASK_MAX_JOBS = 3\nGROUP_TASK_MAX_JOBS_a = 1000");
    submit(stage, "skipScout = true; nFilesPerJob = 1", "AcctGroup = \"a\"", 500);
    expect_count("JobsWaiting", 2);
    stage_submit(stage, USER2, "AcctGroup = \"b\"", 20);
    join(stage, N0, "Cpus = 16");
    expect_count("JobsRunning", 12);
    expect_text(stage_list(stage, QUERY_GROUPS, "Name == \"a\" ? int(Demand) : 0"), "0 500 0");

    expect_text(order(stage, USER1, TASK_KILL), "");
    expect_text(
        ask(stage, USER2, task_of(stage, "skipScout = true; nFilesPerJob = 1", "", 500), NULL), "");
    join(stage, N1, "Cpus = 100");
    expect_count("JobsRunning", 3);
    expect_count("JobsWaiting", 0);
}

static void test_a_result_is_accepted_once_and_only_from_its_holder(void)
{
    OWNED(stage) *stage = stage_create("");
    join(stage, N0, "Cpus = 3");
    join(stage, N1, "Cpus = 1");
    submit(
        stage,
        "noInput = true; nEvents = 50; nEventsPerWorker = 10; nEventsPerJob = 25; skipScout = true;"
        "nJumboJobs = 1; jumboCoreCount = 3",
        "", 0);
    struct stay jumbo = next_stay(stage), ordinary = next_stay(stage);
    expect_text(exchange(stage, ordinary, 1, NULL), "0+10");
    expect_text(exchange(stage, jumbo, 3, NULL), "10+10 20+5 25+10");
    expect_text(exchange(stage, ordinary, 1, NULL), ".");
    report(stage, ordinary, 10, 10);
    report(stage, (struct stay){ordinary.machine, jumbo.id}, 10, 10);
    expect_count("UnitsDone", 0);
    report(stage, jumbo, 10, 10);

    stage_restart(stage);
    stage_join(stage, N0, "Cpus = 3", &jumbo.id, 1);
    stage_join(stage, N1, "Cpus = 1", &ordinary.id, 1);
    report(stage, jumbo, 10, 10);
    report(stage, jumbo, 25, 10);
    expect_count("UnitsDone", 20);
    stage_end(stage, N0, jumbo.id, CLAIM_EVICTED);
    expect_text(exchange(stage, jumbo, 1, &(struct result){RESULT_DONE, 20, .count = 5}), "void.");
    expect_count("UnitsDone", 20);
    expect_text(exchange(stage, next_stay(stage), 9, NULL), "20+5 35+10 45+5");
}

static void test_what_a_lost_job_may_have_left_is_cleared_away(void)
{
    OWNED(stage) *stage = stage_create("");
    join(stage, N0, "Cpus = 1");
    submit(stage, "skipScout = true; outputs = {\"out\"}", "", 1);
    stage_end(stage, N0, next_stay(stage).id, CLAIM_EVICTED);
    struct stay stay = next_stay(stage);
    struct task_output escape = {g_strdup("a/../../etc"), 1, 0};
    g_free(exchange(stage, stay, 0,
                    &(struct result){RESULT_DONE, .outputs = g_array_append_val(
                                                      output_array_create(), escape)}));
    expect_count("UnitsDone", 0);
    succeed(stage, stay, 0, 0);
    expect_running("strcat(TaskRole, \":\", join(\",\", TaskFiles))", "close:.t.000001.list");
    stage_exit(stage, N0, next_stay(stage).id, 0);
    expect_count("Frozen", 1);
}

static void test_a_task_has_the_rules_of_its_jobs(void)
{
    OWNED(stage) *stage =
        stage_create("GROUP_NAMES = a\nGROUP_USERS_a = user2\nMAX_TASKS_PER_OWNER = 1\n"
                     "MAX_JOBS_PER_OWNER = 4\nSUBMIT_REQUIREMENT_NAMES = Lean\n"
                     "SUBMIT_REQUIREMENT_Lean = RequestMemory < 5000");
    static const char *const refusals[][3] = {
        {"", "Owner = \"user2\"", "you are user1 to this pool"},
        {"", "AcctGroup = \"a\"", "workingGroup: user1 may not use the accounting group a"},
        {"", "RequestMemory = 9000", "its jobs would be refused"},
        {"outputs = {\"o\"}; outputDataset = \"data.run1\"", "",
         "outputDataset: it must begin with"},
        {"nEventsPerWorker = 1", "AllowedJobDuration = 300", "leadTime: "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        g_autofree char *refusal =
            ask(stage, USER1, task_of(stage, refusals[i][0], refusals[i][1], 1), NULL);
        g_assert_true(g_str_has_prefix(refusal, refusals[i][2]));
    }
    submit(stage, "", "", 50);
    expect_count("JobsWaiting", 4);
    expect_text(ask(stage, USER1, task_of(stage, "taskName = \"u\"", "", 1), NULL),
                "user1 has 1 tasks already (MAX_TASKS_PER_OWNER)");
    for (enum task_verb verb = TASK_SET_PRIORITY; verb < TASK_VERB_COUNT; verb++)
        expect_text(order(stage, USER2, verb), "task t: it belongs to another user");
    negotiator_connected(stage->negotiator, PEER_LIMIT, "user1", ROLE_READER);
    expect_text(order(stage, PEER_LIMIT, TASK_LIST), "");
    expect_text(order(stage, PEER_LIMIT, TASK_KILL),
                "by ALLOW_WRITE or DENY_WRITE, user1 may only read");
    negotiator_connected(stage->negotiator, PEER_LIMIT + 1, "n9", ROLE_MACHINE);
    expect_text(order(stage, PEER_LIMIT + 1, TASK_LIST), "a machine may not deal with tasks");
    stage_send(
        stage, USER1,
        (struct message){MESSAGE_RANGES, .ranges = ranges_message_create(CLAIM(9, 0, 1), 0)});
    AUTO_MESSAGE refusal = stage_take(stage, MESSAGE_FAILURE).message;
    g_assert_cmpstr(refusal.failure, ==, "only a machine may send that message");
    expect_text(order(stage, N0, TASK_KILL), "");
}

static bool count_row(void *rows, UNUSED struct span key, UNUSED struct span value)
{
    ++*(int *)rows;
    return true;
}

/* But for the stamp. */
static int rows_in_store(const struct stage *stage)
{
    int rows = -1;
    for (enum store_table table = STORE_TASKS; table <= STORE_LEDGER; table++)
        stage->setup.store->scan(stage->setup.store,
                                 &(struct store_scan){table, .visit = count_row, .arg = &rows},
                                 &(struct error){0});
    return rows;
}

static void test_an_unfinished_submission_and_a_forgotten_task_leave_nothing(void)
{
    OWNED(stage) *stage = stage_create("");
    for (int restarts = 0; restarts < 2; restarts++) {
        struct task_message part = task_of(stage, "", "", 30);
        part.last = false;
        expect_text(ask(stage, USER1, part, NULL), "");
        g_assert_cmpint(rows_in_store(stage), ==, 33);
        expect_text(order(stage, USER2, TASK_LIST), "there is no task t");
        if (restarts)
            stage_restart(stage);
        stage_leave(stage, USER1);
        g_assert_cmpint(rows_in_store(stage), ==, 0);
    }
    submit(stage, "", "", 30);
    expect_text(order(stage, USER1, TASK_KILL), "");
    expect_text(order(stage, USER1, TASK_FORGET), "");
    g_assert_cmpint(rows_in_store(stage), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tasks/scouts_size_the_rest",
                    test_scouts_set_the_size_memory_and_scratch_of_the_rest);
    g_test_add_func("/tasks/deadline", test_a_job_is_cut_to_end_by_the_deadline_of_its_room);
    g_test_add_func("/tasks/local_files", test_a_job_is_cut_from_the_files_that_are_where_it_runs);
    g_test_add_func("/tasks/elsewhere_then_halves",
                    test_input_is_retried_elsewhere_and_then_in_halves);
    g_test_add_func("/tasks/more_memory",
                    test_a_memory_kill_brings_more_memory_and_costs_no_attempt);
    g_test_add_func("/tasks/throttle_and_demand",
                    test_the_throttle_is_the_groups_and_uncut_work_is_demand);
    g_test_add_func("/tasks/accepted_once",
                    test_a_result_is_accepted_once_and_only_from_its_holder);
    g_test_add_func("/tasks/strays", test_what_a_lost_job_may_have_left_is_cleared_away);
    g_test_add_func("/tasks/rules_of_jobs", test_a_task_has_the_rules_of_its_jobs);
    g_test_add_func("/tasks/nothing_left",
                    test_an_unfinished_submission_and_a_forgotten_task_leave_nothing);
    return g_test_run();
}
