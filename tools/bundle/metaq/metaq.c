#include "tools/bundle/metaq/metaq.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/host.h"
#include "tools/bundle/metaq/resource_ledger.h"
#include "tools/bundle/metaq/script.h"
#include "tools/bundle/offspring.h"

enum {
    SHORTEST_PASS_MS = 50,
    LAUNCH_SLICE_MS = 100,
    SHELL_SIGNAL_BASE = 128,
    RETRY_MS = 1000,
    RETRY_LIMIT = 10, /* with nothing running, whose end might help */
    THOROUGH_INTERVAL_MS = 60000,
};

struct running_task {
    struct tenant tenant;
    struct claimed_task claimed;
    int status;
    int64_t end_ms; /* 0 while it runs */
};

struct work {
    const struct variables *variables;
    struct report *report;
    struct tree *tree;
    struct resource_ledger *ledger;
    struct chooser *chooser;
    struct backlog *backlog;
    GTree *running; /* by pid */
    GQueue killed;  /* ended by a signal, which we may be about to get too */
    int64_t launches;
    int64_t launches_at_pass;
    int64_t pass_ms;
    int64_t pause_end_ms;
    int64_t thorough_ms;
    int failed_starts;
    const struct candidate *announced;
};

static struct words size_words(struct size size)
{
    if (size.gpus == 0)
        return count_words(size.nodes, "node");
    return words_of("%s and %s", count_words(size.nodes, "node").text,
                    count_words(size.gpus, "GPU").text);
}

static struct amounts amounts_of(struct size size)
{
    return (struct amounts){.of = {[MEASURE_NODES] = size.nodes, [MEASURE_GPUS] = size.gpus}};
}

static int compare_pids(const void *a, const void *b)
{
    return GPOINTER_TO_INT(a) - GPOINTER_TO_INT(b);
}

static bool is_busy(const struct work *work)
{
    return g_tree_nnodes(work->running) > 0 || work->killed.length > 0;
}

/* Frees the task. */
static void conclude(struct work *work, struct running_task *task, enum task_outcome outcome)
{
    struct claimed_task *claimed = &task->claimed;
    int64_t run_ms = (task->end_ms ? task->end_ms : monotonic_ms()) - task->tenant.start_ms;
    g_autofree char *path = tree_file(work->tree, claimed->path, claimed->origin, outcome);
    struct words fate =
        outcome == TASK_CUT_OFF ? words_of("was cut off") : offspring_fate(task->status);
    chooser_end(work->chooser, &task->tenant);
    resource_ledger_release(work->ledger, claimed->path, &claimed->flags, run_ms);
    report_use(work->report, outcome, amounts_of(claimed->flags.need.size), run_ms);
    report_task(work->report, outcome, path, fate.text);
    variables_say(work->variables, outcome == TASK_FINISHED ? SAY_TASKS : SAY_TROUBLE,
                  "%s %s after %s, and is now %s", claimed->origin, fate.text,
                  duration_words((double)run_ms / MS_PER_S).text, path);
    claimed_task_clear(claimed);
    g_free(task);
}

static bool died_of_signal(int status)
{
    return WIFSIGNALED(status) || WEXITSTATUS(status) > SHELL_SIGNAL_BASE;
}

/* Once we have been signalled, no failure can be put down to the task. */
static void reap(struct work *work, bool is_signalled)
{
    int status = 0;
    for (pid_t pid; (pid = offspring_reap(&status));) {
        struct running_task *task = g_tree_lookup(work->running, GINT_TO_POINTER(pid));
        if (!task)
            continue;
        g_tree_remove(work->running, GINT_TO_POINTER(pid));
        task->status = status;
        task->end_ms = monotonic_ms();
        if (status != 0 && (is_signalled || died_of_signal(status)))
            g_queue_push_tail(&work->killed, task);
        else
            conclude(work, task, status == 0 ? TASK_FINISHED : TASK_FAILED);
    }
}

/* Returns when the next is due. */
static int64_t fail_killed(struct work *work)
{
    for (const struct running_task *task; (task = g_queue_peek_head(&work->killed));) {
        if (monotonic_ms() < task->end_ms + SIGNAL_LAG_MS)
            return task->end_ms + SIGNAL_LAG_MS;
        conclude(work, g_queue_pop_head(&work->killed), TASK_FAILED);
    }
    return NEVER;
}

static void admit(struct work *work, struct claimed_task claimed, pid_t pid)
{
    struct running_task *task = g_new(struct running_task, 1);
    *task = (struct running_task){
        .tenant = {.need = claimed.flags.need, .start_ms = monotonic_ms()},
        .claimed = claimed,
    };
    g_tree_insert(work->running, GINT_TO_POINTER(pid), task);
    chooser_start(work->chooser, &task->tenant);
    resource_ledger_dedicate(work->ledger, claimed.path, &claimed.flags);
    variables_say(work->variables, SAY_TASKS, "%s starts on %s", claimed.origin,
                  size_words(claimed.flags.need.size).text);
    work->launches++;
    work->failed_starts = 0;
    work->pause_end_ms = task->tenant.start_ms + work->variables->launch_pause_ms;
}

/* False if starts keep failing for a cause that is not the tasks', such as a full disk. */
static bool launch(struct work *work, struct claimed_task claimed, struct error *err)
{
    g_autofree char *log = tree_log_path(work->tree, claimed.path);
    bool is_its_fault = false;
    pid_t pid = script_start(work->tree, &claimed, log, &is_its_fault, err);
    if (pid) {
        admit(work, claimed, pid);
        return true;
    }
    unlink(log);
    if (is_its_fault) {
        backlog_set_aside(work->backlog, &claimed, err);
    } else {
        tree_put_back(work->tree, claimed.path, claimed.origin);
        if (work->failed_starts++ == 0)
            remark(NULL, (struct origin){claimed.origin, 0}, "it has to wait: %s", err->cause);
        work->pause_end_ms = monotonic_ms() + RETRY_MS;
    }
    claimed_task_clear(&claimed);
    return is_busy(work) || work->failed_starts < RETRY_LIMIT;
}

static void announce_owed(struct work *work)
{
    const struct candidate *owed = chooser_owed(work->chooser);
    if (owed && owed != work->announced)
        variables_say(work->variables, SAY_CHOICES, "keeping %s for %s",
                      size_words(owed->need.size).text, backlog_path(owed));
    work->announced = owed;
}

static bool may_launch(const struct work *work)
{
    return work->launches < work->variables->most_launches;
}

/* Starts what it can for a moment, and sets when there may be more to do, or NEVER. */
static bool launch_some(struct work *work, int64_t *again_ms, struct error *err)
{
    *again_ms = backlog_read(work->backlog);
    for (int64_t until_ms = monotonic_ms() + LAUNCH_SLICE_MS; may_launch(work);) {
        int64_t now_ms = monotonic_ms();
        if (now_ms > until_ms || now_ms < work->pause_end_ms) {
            *again_ms = MIN(*again_ms, work->pause_end_ms);
            return true;
        }
        struct candidate *next = chooser_next(work->chooser, now_ms);
        announce_owed(work);
        if (!next) {
            *again_ms = backlog_end_round(work->backlog) ? now_ms : *again_ms;
            return true;
        }
        struct claimed_task claimed = {0};
        if (!backlog_claim(work->backlog, next, &claimed)) {
            /* It may have changed the order, or be the cause of another look. */
            if (!backlog_look(work->backlog, LOOK_IF_RESTED, err))
                return false;
            *again_ms = backlog_read(work->backlog);
        } else if (!launch(work, claimed, err)) {
            return false;
        }
    }
    *again_ms = NEVER;
    return true;
}

/* With nothing running there is no point in waiting for a pass to go by. */
static bool relax_if_due(struct work *work)
{
    int64_t now_ms = monotonic_ms();
    bool has_passed = now_ms >= work->pass_ms;
    bool was_barren = has_passed && work->launches == work->launches_at_pass;
    if (has_passed) {
        const struct variables *variables = work->variables;
        int64_t interval_ms = chooser_is_saturated(work->chooser) ? variables->saturated_interval_ms
                                                                  : variables->pass_interval_ms;
        work->pass_ms = now_ms + MAX(interval_ms, SHORTEST_PASS_MS);
        work->launches_at_pass = work->launches;
    }
    return may_launch(work) && (was_barren || !is_busy(work)) &&
           chooser_relax(work->chooser, now_ms);
}

static bool is_idle(const struct work *work, int64_t again_ms)
{
    return again_ms == NEVER && !is_busy(work);
}

static bool look_and_launch(struct work *work, enum look look, int64_t *again_ms, struct error *err)
{
    if (!may_launch(work)) {
        *again_ms = NEVER;
        return true;
    }
    if (!backlog_look(work->backlog, look, err) || !launch_some(work, again_ms, err))
        return false;
    if (*again_ms > monotonic_ms() && relax_if_due(work))
        *again_ms = 0;
    return true;
}

/* Before it is concluded that there is no work, looks grow ever more careful. */
static bool step(struct work *work, int64_t *again_ms, struct error *err)
{
    bool is_lasting = work->variables->loops_forever;
    if (!look_and_launch(work, LOOK_IF_RESTED, again_ms, err))
        return false;
    if (is_idle(work, *again_ms) && !is_lasting && !look_and_launch(work, LOOK_NOW, again_ms, err))
        return false;
    if (!is_idle(work, *again_ms) || (is_lasting && monotonic_ms() < work->thorough_ms))
        return true;
    work->thorough_ms = monotonic_ms() + THOROUGH_INTERVAL_MS;
    return look_and_launch(work, LOOK_THOROUGHLY, again_ms, err);
}

static enum bundle_ending work_until_the_end(struct work *work, struct error *err)
{
    for (int64_t wake_ms = 0;;) {
        int signal_number = offspring_await(MIN(wake_ms, work->report->stop_ms));
        reap(work, signal_number);
        if (signal_number)
            return BUNDLE_SIGNALLED;
        if (monotonic_ms() >= work->report->stop_ms)
            return BUNDLE_OUT_OF_TIME;
        int64_t verdict_ms = fail_killed(work), again_ms = NEVER;
        if (!step(work, &again_ms, err))
            return BUNDLE_BROKEN;
        if (is_idle(work, again_ms) && !may_launch(work))
            return BUNDLE_OUT_OF_LAUNCHES;
        if (is_idle(work, again_ms) && !work->variables->loops_forever)
            return BUNDLE_OUT_OF_WORK;
        wake_ms = MIN(verdict_ms, may_launch(work) ? MIN(again_ms, work->pass_ms) : NEVER);
    }
}

/* A task goes back only when its processes are gone, or another allocation could start it beside
 * them. */
static void wind_up(struct work *work)
{
    backlog_count(work->backlog);
    offspring_end();
    while (work->killed.length > 0)
        conclude(work, g_queue_pop_head(&work->killed), TASK_CUT_OFF);
    for (GTreeNode *node = g_tree_node_first(work->running); node; node = g_tree_node_next(node))
        conclude(work, g_tree_node_value(node), TASK_CUT_OFF);
    work->report->end_ms = monotonic_ms();
    g_autofree char *path = g_build_filename(tree_job_folder(work->tree), "report.json", NULL);
    struct error err;
    if (!report_save(work->report, path, &err))
        error_report(&err);
}

static struct chooser_rules rules_of(const struct variables *variables, int64_t deadline_ms)
{
    return (struct chooser_rules){
        .total = variables->total,
        .least = variables->least,
        .most = variables->most,
        .most_running = variables->most_running,
        .deadline_ms = deadline_ms,
        .folder_count = variables->folders->len,
    };
}

bool metaq_work(const struct variables *variables, struct report *report, struct error *err)
{
    OWNED(tree) *tree = tree_open(variables, err);
    OWNED(resource_ledger) *ledger =
        tree ? resource_ledger_open(tree_job_folder(tree), variables, err) : NULL;
    if (!ledger)
        return false;
    if (variables->run_time_ms != NEVER)
        report->stop_ms = MIN(report->stop_ms, report->start_ms + variables->run_time_ms);
    report->nodes = variables->total.nodes;
    report->capacity = amounts_of(variables->total);
    variables_say(variables, SAY_TROUBLE, "job %s works through %s with %s", variables->job_id,
                  variables->root, size_words(variables->total).text);

    OWNED(chooser) *chooser = chooser_create(rules_of(variables, report->stop_ms));
    g_autoptr(GTree) running = g_tree_new(compare_pids);
    struct work work = {variables,
                        report,
                        tree,
                        ledger,
                        chooser,
                        backlog_create(variables, tree, chooser, report),
                        .running = running};
    report->ending = work_until_the_end(&work, err);
    wind_up(&work);
    backlog_destroy(work.backlog);
    return report->ending != BUNDLE_BROKEN;
}
