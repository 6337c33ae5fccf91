/* Random tasks under random failures, orders and restarts. Once all is calm and the rest has been
 * retried, the task must end with each event in exactly one output. A failure prints its seed. */
#include <inttypes.h>

#include "tests/unit/negotiator/stage.h"

enum {
    FILES = 23,
    EVENTS_PER_FILE = 7,
    EVENTS = FILES * EVENTS_PER_FILE,
    MACHINES = 3,
    BLOWS = 250,
};

struct stay {
    peer_id machine;
    struct claim_id id;
    struct classad *job;
    GArray *in_hand; /* struct range */
    bool has_reported, must_stop;
};

struct storm {
    struct stage *stage;
    GRand *chance;
    GArray *stays;
    GPtrArray *page; /* the ads of the last answer */
    GHashTable
        *contents; /* of each file that was ever written: a string of events, each a byte from 1 */
};

static int up_to(const struct storm *storm, int end)
{
    return g_rand_int_range(storm->chance, 0, end);
}

static void stay_clear(void *doomed)
{
    struct stay *stay = doomed;
    classad_release(stay->job);
    g_array_unref(stay->in_hand);
}

static struct stay *find(const struct storm *storm, struct claim_id id)
{
    for (guint i = 0; i < storm->stays->len; i++)
        if (claim_id_equal(g_array_index(storm->stays, struct stay, i).id, id))
            return &g_array_index(storm->stays, struct stay, i);
    return NULL;
}

static void take_letters(struct storm *storm)
{
    GArray *heard = storm->stage->heard;
    for (guint i = 0; i < heard->len; i++) {
        struct letter *letter = &g_array_index(heard, struct letter, i);
        struct message *message = &letter->message;
        struct stay *stay =
            message->kind == MESSAGE_RANGES ? find(storm, message->ranges.id) : NULL;
        if (message->kind == MESSAGE_CLAIM) {
            struct stay begun = {letter->to, message->claim.id, classad_flatten(message->claim.job),
                                 .in_hand = range_array_create()};
            g_array_append_val(storm->stays, begun);
        } else if (message->kind == MESSAGE_PAGE) {
            g_clear_pointer(&storm->page, g_ptr_array_unref);
            storm->page = g_ptr_array_ref(message->page.ads);
        } else if (stay) {
            array_move(stay->in_hand, message->ranges.ranges, SIZE_MAX);
            stay->must_stop |= message->ranges.is_exhausted;
        }
    }
    g_array_set_size(heard, 0);
}

static void tell(struct storm *storm, peer_id from, struct message message)
{
    stage_send(storm->stage, from, message);
    take_letters(storm);
}

static void order(struct storm *storm, enum task_verb verb, int64_t number)
{
    struct task_message request = task_message_create(verb, "t");
    request.number = number;
    tell(storm, USER1, (struct message){MESSAGE_TASK, .task = request});
}

static void join_all(struct storm *storm)
{
    for (peer_id machine = N0; machine < N0 + MACHINES; machine++) {
        g_autoptr(GArray) claims = g_array_new(false, false, sizeof(struct claim_id));
        for (guint i = 0; i < storm->stays->len; i++)
            if (g_array_index(storm->stays, struct stay, i).machine == machine)
                g_array_append_val(claims, g_array_index(storm->stays, struct stay, i).id);
        stage_join(storm->stage, machine, "Cpus = 2", (struct claim_id *)claims->data, claims->len);
        take_letters(storm);
    }
}

/* Payloads */

static void append_events(GString *events, int64_t first, int64_t count)
{
    for (int64_t event = first; event < first + count; event++)
        g_string_append_c(events, (char)(event + 1));
}

static GString *events_of_job(const struct storm *storm, const struct classad *job)
{
    GString *events = g_string_new(NULL);
    g_auto(GStrv) pieces = ad_strings(job, "TaskPieces0");
    g_auto(GStrv) files = ad_strings(job, "Task_IN");
    for (char **piece = pieces; *piece; piece++)
        g_string_append(events, g_hash_table_lookup(storm->contents, *piece));
    for (char **file = files; *file; file++)
        append_events(events, g_ascii_strtoll(*file + 1, NULL, 10) * EVENTS_PER_FILE,
                      EVENTS_PER_FILE);
    if (classad_integer_of(job, "Task_MAXEVENTS", -1) < 0)
        return events;
    g_string_erase(events, 0, classad_integer_of(job, "Task_SKIPEVENTS", 0));
    return g_string_truncate(events, classad_integer_of(job, "Task_MAXEVENTS", 0));
}

/* Takes `events`. */
static struct result write_output(struct storm *storm, struct range range, GString *events)
{
    struct task_output output = {g_strdup_printf("o%u", g_hash_table_size(storm->contents)), 1, 0};
    g_hash_table_insert(storm->contents, g_strdup(output.name), g_string_free(events, false));
    return (struct result){RESULT_DONE, range.first, range.count,
                           .outputs = g_array_append_val(output_array_create(), output)};
}

static void end(struct storm *storm, guint index, enum claim_outcome outcome, int32_t code)
{
    struct stay stay = g_array_index(storm->stays, struct stay, index);
    struct ended_message ended = {stay.id, storm->stage->now_ms, outcome, code,
                                  .reason =
                                      outcome > CLAIM_SIGNALLED ? g_strdup("bad luck") : NULL};
    g_array_remove_index(storm->stays, index);
    tell(storm, stay.machine, (struct message){MESSAGE_ENDED, .ended = ended});
}

static void work(struct storm *storm, guint index, bool may_fail)
{
    struct stay *stay = &g_array_index(storm->stays, struct stay, index);
    bool draws = classad_boolean_of(stay->job, "TaskDrawsRanges", false);
    if (draws ? stay->must_stop && stay->in_hand->len == 0 : stay->has_reported) {
        end(storm, index, CLAIM_EXITED, 0);
        return;
    }
    struct ranges_message request = ranges_message_create(stay->id, 1);
    if (!draws) {
        struct result result =
            write_output(storm, (struct range){0}, events_of_job(storm, stay->job));
        g_array_append_val(request.results, result);
        stay->has_reported = true;
    } else if (stay->in_hand->len > 0) {
        guint chosen = up_to(storm, (int)stay->in_hand->len);
        struct range range = g_array_index(stay->in_hand, struct range, chosen);
        GString *events = g_string_new(NULL);
        append_events(events, range.first, range.count);
        struct result result = write_output(storm, range, events);
        result.kind = may_fail && up_to(storm, 8) == 0 ? RESULT_FAILED : RESULT_DONE;
        g_array_append_val(request.results, result);
        g_array_remove_index(stay->in_hand, chosen);
    }
    request.wanted = draws && !stay->must_stop && stay->in_hand->len < 2 ? 3 : 0;
    tell(storm, stay->machine, (struct message){MESSAGE_RANGES, .ranges = request});
}

/* The storm */

static void give_some_order(struct storm *storm)
{
    static const enum task_verb verbs[] = {
        TASK_PAUSE, TASK_RESUME, TASK_RESUME, TASK_RESUME, TASK_FINISH, TASK_KILL,
        TASK_RETRY, TASK_RETRY,  TASK_RETRY,  TASK_REMAKE, TASK_REMAKE, TASK_SET_PRIORITY};
    order(storm, verbs[up_to(storm, G_N_ELEMENTS(verbs))], up_to(storm, 4));
}

static void act_on_some_jobs(struct storm *storm)
{
    g_autofree char *text = g_strdup_printf("ClusterId %% 3 == %d", up_to(storm, 3));
    struct act_message act = {(enum job_action)up_to(storm, ACTION_RELEASE + 1),
                              .selection = selection_create()};
    act.selection.constraint = classad_parse_builtin(storm->stage->setup.context, text);
    tell(storm, USER1, (struct message){MESSAGE_ACT, .act = act});
}

static void strike(struct storm *storm)
{
    int deed = up_to(storm, 100);
    guint index = up_to(storm, MAX((int)storm->stays->len, 1));
    storm->stage->now_ms += MS_PER_S;
    if (deed < 2) {
        stage_restart(storm->stage);
        join_all(storm);
    } else if (deed < 4) {
        act_on_some_jobs(storm);
    } else if (deed < 9 || storm->stays->len == 0) {
        give_some_order(storm);
    } else if (deed < 25) {
        enum claim_outcome outcome = up_to(storm, CLAIM_OUTCOME_COUNT);
        end(storm, index, outcome, outcome == CLAIM_FAILED ? HOLD_OUT_OF_MEMORY : 1);
    } else {
        work(storm, index, true);
    }
}

/* Returns whether the task is done. */
static bool check_books(struct storm *storm)
{
    static const char *const parts[] = {"UnitsDone", "UnitsReady", "UnitsHeld", "UnitsFailed"};
    order(storm, TASK_LIST, 0);
    const GPtrArray *ads = storm->page;
    int64_t units = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        units += classad_integer_of(ads->pdata[0], parts[i], 0);
    g_assert_cmpint(units, ==, classad_integer_of(ads->pdata[0], "Units", 0));
    return g_str_equal(classad_string_of(ads->pdata[0], "State", ""), "done");
}

static void calm_down(struct storm *storm)
{
    tell(storm, USER1,
         (struct message){MESSAGE_ACT, .act = {ACTION_RELEASE, .selection = selection_create()}});
    for (int rounds = 0; !check_books(storm); rounds++) {
        g_assert_cmpint(rounds, <, 5);
        stage_pass(storm->stage, 10);
        order(storm, TASK_RESUME, 0);
        order(storm, TASK_RETRY, 0);
        for (int steps = 0; storm->stays->len > 0; steps++) {
            g_assert_cmpint(steps, <, INT64_C(20) * EVENTS);
            work(storm, 0, false);
        }
    }
    expect_text(stage_list(storm->stage, QUERY_JOBS, "TaskRole"), "");
}

static void check_outputs(struct storm *storm)
{
    int times[EVENTS + 1] = {0};
    order(storm, TASK_LIST_OUTPUTS, 0);
    const GPtrArray *ads = storm->page;
    for (guint i = 0; i < ads->len; i++) {
        const char *name = classad_string_of(ads->pdata[i], "Path", "") + strlen("/out/");
        const uint8_t *events = g_hash_table_lookup(storm->contents, name);
        g_assert_cmpint(strlen((const char *)events), ==,
                        classad_integer_of(ads->pdata[i], "Events", 0));
        for (; *events; events++)
            times[*events]++;
    }
    for (int event = 1; event <= EVENTS; event++)
        g_assert_cmpint(times[event], ==, 1);
}

static void submit(struct storm *storm)
{
    static const char *const kinds[] = {
        "jobDuration = 5",
        "nFilesPerJob = 4; mergeOutput = true; nFilesPerMergeJob = 3",
        "nEventsPerJob = 10; mergeOutput = true; nEventsPerMergeJob = 35",
        "splitByEvent = true; respectLB = true",
        "nEventsPerWorker = 3; nEventsPerJob = 20",
        "nEventsPerWorker = 4; nEventsPerMergeJob = 25; nJumboJobs = 1; jumboCoreCount = 2",
        "nEventsPerWorker = 4; nEventsPerJob = 30; nEventsPerMergeJob = 25",
    };
    g_autofree char *keys = g_strdup_printf(
        "taskName = \"t\"; outputDirectory = \"/out\"; outputs = {\"o\"}; nEventsPerFile = %d; "
        "nScouts = 3; skipScout = %s; maxAttempt = %d; %s",
        EVENTS_PER_FILE, up_to(storm, 2) ? "true" : "false", 1 + up_to(storm, 3),
        kinds[up_to(storm, G_N_ELEMENTS(kinds))]);
    struct task_message request = task_message_create(TASK_SUBMIT, "");
    request.parameters = stage_ad(storm->stage, keys);
    request.job =
        stage_ad(storm->stage, "RequestCpus = 1; RequestMemory = 1000; Requirements = true");
    request.last = true;
    for (int i = 0; i < FILES; i++) {
        g_autofree char *name = g_strdup_printf("f%d", i);
        struct data_file *file = data_file_create(name);
        file->lumi_block = i % 4;
        g_ptr_array_add(request.files, file);
    }
    tell(storm, USER1, (struct message){MESSAGE_TASK, .task = request});
}

static void weather(uint32_t seed)
{
    OWNED(stage) *stage =
        stage_create("TASK_MAX_WAITING_JOBS = 3\nTASK_RETRY_PATIENCE = 0\nQUARANTINE_FAILURES = 0");
    g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
    g_autoptr(GArray) stays = g_array_new(false, false, sizeof(struct stay));
    g_autoptr(GHashTable) contents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_array_set_clear_func(stays, stay_clear);
    struct storm storm = {stage, chance, stays, .contents = contents};
    join_all(&storm);
    submit(&storm);
    for (int blows = up_to(&storm, BLOWS); blows > 0; blows--) {
        strike(&storm);
        check_books(&storm);
    }
    calm_down(&storm);
    check_outputs(&storm);
    g_ptr_array_unref(storm.page);
}

static void test_every_event_ends_in_one_output(void)
{
    const char *seeds = g_getenv("CROFT_SEEDS");
    for (uint32_t seed = 1; seed <= (seeds ? g_ascii_strtoull(seeds, NULL, 10) : 60); seed++) {
        g_test_message("seed %" PRIu32, seed);
        weather(seed);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tasks/storm", test_every_event_ends_in_one_output);
    return g_test_run();
}
