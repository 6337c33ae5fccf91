/* Jobs of several nodes and several shapes, as machines come, go and report. */
#include "tests/unit/negotiator/stage.h"

#define WHOLE "RequestCpus = 4; "
#define FIRST CLAIM(1, 0, 1)

/* As "claim 1 on 0 1; evict 1 on 1", with clusters, and machines counted from N0. */
static char *news_by_machine(struct stage *stage)
{
    static const char *const words[MESSAGE_KIND_COUNT] = {[MESSAGE_CLAIM] = "claim",
                                                          [MESSAGE_STOP] = "stop",
                                                          [MESSAGE_EVICT] = "evict",
                                                          [MESSAGE_FORGET] = "forget"};
    GString *news = g_string_new(NULL);
    g_autofree char *last = NULL;
    for (guint i = 0; i < stage->heard->len; i++) {
        const struct letter *letter = &g_array_index(stage->heard, struct letter, i);
        if (!words[letter->message.kind])
            continue;
        /* Each of those messages begins with its claim's id. */
        char *topic = g_strdup_printf("%s %d on", words[letter->message.kind],
                                      letter->message.stop.job.cluster);
        if (g_strcmp0(topic, last) != 0)
            g_string_append_printf(news, "%s%s", news->len ? "; " : "", topic);
        g_string_append_printf(news, " %d", (int)letter->to - N0);
        g_free(last);
        last = topic;
    }
    g_array_set_size(stage->heard, 0);
    return g_string_free(news, false);
}

#define expect(wanted) expect_text(news_by_machine(stage), wanted)

static struct stage *farm_of(int machines, const char *configuration)
{
    struct stage *stage = stage_create(configuration);
    for (int i = 0; i < machines; i++)
        stage_join(stage, N0 + i, "Cpus = 4", NULL, 0);
    return stage;
}

static void stop_with_the_rest(struct stage *stage, peer_id machine, struct claim_id id)
{
    struct ended_message ended = {id, stage->now_ms, CLAIM_EVICTED,
                                  .reason = g_strdup("another node of the job has ended")};
    stage_send(stage, machine, (struct message){MESSAGE_ENDED, .ended = ended});
}

static struct stage *running_on_three(const char *job)
{
    struct stage *stage = farm_of(3, "");
    g_autofree char *all = g_strconcat(WHOLE "MinHosts = 3; ", job, NULL);
    stage_submit(stage, USER1, all, 1);
    expect("claim 1 on 0 1 2");
    for (int i = 0; i < 3; i++)
        stage_start(stage, N0 + i, FIRST);
    return stage;
}

static void test_all_nodes_or_none(void)
{
    OWNED(stage) *stage = farm_of(2, "LICENCE_LIMIT = 1");
    stage_submit(stage, USER1, "MinHosts = 3; ConcurrencyLimits = \"licence\"", 1);
    expect("");
    stage_join(stage, N0 + 2, "Cpus = 4", NULL, 0);
    expect("claim 1 on 0 1 2");
    expect_text(stage_list(stage, QUERY_SUBMITTERS, "WeightedResourcesUsed"), "3.0");
}

static void test_the_room_comes_free_as_a_whole(void)
{
    OWNED(stage) *stage = running_on_three("");
    stage_submit(stage, USER1, WHOLE, 1);
    stage_exit(stage, N0 + 2, FIRST, 0);
    expect("");
    stage_exit(stage, N0, FIRST, 0);
    expect("evict 1 on 1");
    stop_with_the_rest(stage, N1, FIRST);
    expect("forget 1 on 0 1 2; claim 2 on 0");
    expect_history("join(\",\", ExitCode, NumJobStarts, size(split(AllRemoteHosts)))", "0,1,3");
}

static void test_a_failing_node_stops_the_rest(void)
{
    OWNED(stage) *stage = running_on_three("");
    stage_exit(stage, N1, FIRST, 7);
    expect("evict 1 on 0 2");
    stage_exit(stage, N0, FIRST, 0);
    stop_with_the_rest(stage, N0 + 2, FIRST);
    expect_history("ExitCode", "7");
}

static void test_an_evicted_node_is_not_the_jobs_fault(void)
{
    OWNED(stage) *stage = running_on_three("");
    stage_exit(stage, N0, FIRST, 1);
    stop_with_the_rest(stage, N1, FIRST);
    stage_end(stage, N0 + 2, FIRST, CLAIM_EVICTED);
    expect("evict 1 on 1 2; forget 1 on 0 1 2; claim 1 on 0 1 2");
    expect_jobs("NumJobMatches", "2");
}

static void test_it_can_wait_for_all(void)
{
    OWNED(stage) *stage = running_on_three("ParallelShutdownPolicy = \"WAIT_FOR_ALL\"");
    stage_exit(stage, N0, FIRST, 0);
    stage_exit(stage, N1, FIRST, 0);
    expect("");
    stage_exit(stage, N0 + 2, FIRST, 3);
    expect_history("ExitCode", "3");
}

static void test_a_lost_machine_keeps_only_its_own_room(void)
{
    OWNED(stage) *stage = running_on_three("JobLeaseDuration = 100");
    stage_submit(stage, USER2, WHOLE "MinHosts = 2", 1);
    stage_leave(stage, N0 + 2);
    stage_exit(stage, N0, FIRST, 1);
    expect("evict 1 on 1");
    stop_with_the_rest(stage, N1, FIRST);
    expect("claim 2 on 0 1");
    expect_jobs("JobStatus", "2 2");
    stage_pass(stage, 100);
    expect("forget 1 on 0 1");
    expect_jobs("JobStatus", "1 2");
}

static void test_a_restart_loses_no_node_and_no_result(void)
{
    OWNED(stage) *stage = running_on_three("");
    stage_submit(stage, USER1, WHOLE, 1);
    stage_exit(stage, N0, FIRST, 0);
    stage_restart(stage);
    expect_text(stage_list(stage, QUERY_SUBMITTERS, "WeightedResourcesUsed"), "12.0");
    for (int i = 0; i < 3; i++)
        stage_join(stage, N0 + i, "Cpus = 4", &FIRST, 1);
    stop_with_the_rest(stage, N1, FIRST);
    stop_with_the_rest(stage, N0 + 2, FIRST);
    expect("evict 1 on 0 2");
    stage_exit(stage, N0, FIRST, 0);
    expect("forget 1 on 0 1 2; claim 2 on 0");
    expect_history("ExitCode", "0");
}

static void test_removal_reaches_every_node(void)
{
    OWNED(stage) *stage = running_on_three("");
    expect_act(USER1, ACTION_REMOVE, JOB(1, 0), "");
    expect("stop 1 on 0 1 2");
    stage_end(stage, N1, FIRST, CLAIM_EVICTED);
    expect_act(USER1, ACTION_ABANDON, JOB(1, 0), "");
    expect_jobs("JobStatus", "");
    expect_slots("Cpus", "4 4 4");
}

static void test_it_takes_the_tightest_block(void)
{
    OWNED(stage) *stage = stage_create("PARALLEL_BLOCK_ATTRIBUTE = Leaf");
    for (int i = 0; i < 5; i++)
        stage_join(stage, N0 + i, i % 2 ? "Cpus = 4; Leaf = 1" : "Cpus = 4; Leaf = 2", NULL, 0);
    stage_submit(stage, USER1, WHOLE "MinHosts = 4", 1);
    stage_submit(stage, USER1, "MinHosts = 2; Rank = Leaf", 1);
    stage_submit(stage, USER1, WHOLE "MinHosts = 2", 1);
    expect("claim 2 on 0 2; claim 3 on 1 3");
    expect_text(stage_list(stage, QUERY_WHY_JOBS, "Reasons[0]"), "too_many_nodes running running");
}

static void test_runs_go_by_the_numbers_in_names(void)
{
    OWNED(stage) *stage = farm_of(12, "PARALLEL_BLOCK_SIZE = 4");
    stage_submit(stage, USER1, WHOLE "MinHosts = 3", 4);
    expect("claim 1 on 0 1 2 4 5 6 8 9 10");
}

/* Three whole machines are busy for 100, 200 and 300 s, and job 4 wants them all. */
static struct stage *mustering(void)
{
    struct stage *stage = farm_of(3, "");
    stage_submit(stage, USER1, WHOLE "AllowedJobDuration = 100", 1);
    stage_submit(stage, USER1, WHOLE "AllowedJobDuration = 200", 1);
    stage_submit(stage, USER1, WHOLE "AllowedJobDuration = 300", 1);
    stage_submit(stage, USER1, WHOLE "MinHosts = 3", 1);
    stage_pass(stage, 60);
    stage_exit(stage, N0, FIRST, 0);
    g_free(news_by_machine(stage));
    expect_text(stage_list(stage, QUERY_WHY_JOBS, "Reasons[0]"), "running running gathering");
    return stage;
}

static void test_held_nodes_go_only_to_jobs_that_end_in_time(void)
{
    OWNED(stage) *stage = mustering();
    stage_submit(stage, USER1, "", 1);
    stage_submit(stage, USER1, "AllowedJobDuration = 241", 1);
    stage_submit(stage, USER1, "AllowedJobDuration = 240", 1);
    stage_submit(stage, USER1, "Evictable = true", 1);
    expect("claim 7 on 0; claim 8 on 0");
    stage_exit(stage, N1, CLAIM(2, 0, 1), 0);
    stage_exit(stage, N0 + 2, CLAIM(3, 0, 1), 0);
    expect("forget 2 on 1; forget 3 on 2");
    stage_exit(stage, N0, CLAIM(7, 0, 1), 0);
    expect("evict 8 on 0; forget 7 on 0");
    stage_end(stage, N0, CLAIM(8, 0, 1), CLAIM_EVICTED);
    expect("forget 8 on 0; claim 4 on 0 1 2");
}

static void test_a_muster_ends_with_its_job_or_a_machine(void)
{
    for (int is_removed = 0; is_removed < 2; is_removed++) {
        OWNED(stage) *stage = mustering();
        stage_submit(stage, USER1, "", 1);
        expect("");
        if (is_removed)
            expect_act(USER1, ACTION_REMOVE, JOB(4, 0), "");
        else
            stage_leave(stage, N1);
        expect("claim 5 on 0");
    }
}

#define TWO_SHAPES                                                                                 \
    WHOLE                                                                                          \
    "MinHosts = 3; Args = \"wide\"; AlternativeArguments = {undefined, \"narrow\"};"               \
    "Alternatives = {[MinHosts = 2; RequestCpus = 5], [MinHosts = 1; AllowedJobDuration = 9]}"

static void test_it_gets_the_first_shape_that_fits(void)
{
    OWNED(stage) *stage = farm_of(2, "");
    const char *shape = "join(\",\", MinHosts, Args, Arguments, AllowedJobDuration, ChosenShape)";
    stage_submit(stage, USER1, TWO_SHAPES, 1);
    expect("claim 1 on 0");
    stage_restart(stage);
    expect_jobs(shape, "1,narrow,9,2");
    for (int i = 2; i >= 0; i--)
        stage_join(stage, N0 + i, "Cpus = 4", NULL, 0);
    expect_jobs(shape, "3,wide");
}

static void test_every_shape_meets_the_sites_rules(void)
{
    OWNED(stage) *stage = stage_create("SUBMIT_REQUIREMENT_NAMES = Small\n"
                                       "SUBMIT_REQUIREMENT_Small = RequestCpus =!= 5");
    const char *const jobs[][2] = {
        {TWO_SHAPES, "alternative 1: "},
        {"Alternatives = {[Owner = \"root\"]}", "alternative 1 sets Owner"},
        {"Alternatives = {[MinHosts = 0]}", "MinHosts is not a whole number from 1 to 8192"},
        {"Alternatives = 3", "is not a list"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++) {
        stage_offer(stage, USER1, jobs[i][0], 1, NULL);
        g_autofree char *news = stage_news(stage);
        g_assert_cmpstr(strstr(news, jobs[i][1]) ? jobs[i][1] : news, ==, jobs[i][1]);
    }
}

void add_gang_stories(void)
{
    g_test_add_func("/gangs/all-or-none", test_all_nodes_or_none);
    g_test_add_func("/gangs/free-as-a-whole", test_the_room_comes_free_as_a_whole);
    g_test_add_func("/gangs/failing-node", test_a_failing_node_stops_the_rest);
    g_test_add_func("/gangs/evicted-node", test_an_evicted_node_is_not_the_jobs_fault);
    g_test_add_func("/gangs/wait-for-all", test_it_can_wait_for_all);
    g_test_add_func("/gangs/lost-machine", test_a_lost_machine_keeps_only_its_own_room);
    g_test_add_func("/gangs/restart", test_a_restart_loses_no_node_and_no_result);
    g_test_add_func("/gangs/removal", test_removal_reaches_every_node);
    g_test_add_func("/gangs/tightest-block", test_it_takes_the_tightest_block);
    g_test_add_func("/gangs/runs", test_runs_go_by_the_numbers_in_names);
    g_test_add_func("/gangs/backfill", test_held_nodes_go_only_to_jobs_that_end_in_time);
    g_test_add_func("/gangs/muster-ends", test_a_muster_ends_with_its_job_or_a_machine);
    g_test_add_func("/gangs/first-shape", test_it_gets_the_first_shape_that_fits);
    g_test_add_func("/gangs/sites-rules", test_every_shape_meets_the_sites_rules);
}
