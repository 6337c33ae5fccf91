/* ending.c: what becomes of a job's input when its claim ends.
 *
 * A failed job of files hands its input to a successor, and after a second failure to two. Only the
 * failures of a job that had one file count against that file, so it costs only itself. */
#include "classad/print.h"
#include "negotiator/core/tasks/inside.h"

enum {
    FRUITLESS_JOBS = 20, /* in a row: workers that end without having drawn anything */
    KIB_PER_MIB = 1024,
};

struct ending {
    struct hand *hand;
    struct task *task;
    struct job *job;
    const struct slot *slot;
    const struct ended_message *ended;
    struct usage usage;
    int64_t hold_code; /* or 0 */
    int64_t now_ms;
};

void ending_charge_range(struct task *task, struct run run, const char *why)
{
    if (++run.failures < task->is.spec->attempts) {
        ledger_make_ready(&task->is.ledger, run);
        return;
    }
    ledger_fail(&task->is.ledger, run, why);
    yield_check_ripeness(task, run);
}

/* Successors */

static bool another_machine_would_do(const struct ending *ending, const struct classad *job)
{
    struct classes *classes = ending->task->tasks->claims->classes;
    if (classes_outdated(classes))
        return g_tree_nnodes(ending->task->tasks->farm->machines) > 1;
    struct job_class *class = classes_of_job(classes, job, ending->now_ms);
    bool is_found = false;
    CLASSAD_ROWS_EACH(row, classes_homes(classes, class, ending->now_ms)) {
        const struct slot *slot = ending->task->tasks->farm->by_row->pdata[row];
        if ((is_found = slot->machine != ending->slot->machine))
            break;
    }
    classes_release(classes, class);
    return is_found;
}

/* Only for a time, since the other machines may go away. */
static void keep_off_machine(const struct ending *ending, struct classad *job)
{
    const struct classad_expr *name =
        ending->slot->ad ? classad_get(ending->slot->ad, "Machine") : NULL;
    if (!classad_expr_literal(name) || !another_machine_would_do(ending, job))
        return;
    int64_t patience_ms = ending->task->tasks->settings->negotiator.tasks.retry_patience_ms;
    g_autoptr(GString) text = g_string_new("TARGET.Machine =!= ");
    classad_print(text, name, CLASSAD_STYLE_EXACT);
    g_string_append_printf(text, " || time() >= %" PRId64,
                           whole_seconds(ending->now_ms + patience_ms));
    making_require(job, text->str);
}

static int64_t events_in(const struct task *task, const GArray *runs)
{
    int64_t events = 0;
    for (guint i = 0; i < runs->len; i++) {
        struct run run = g_array_index(runs, struct run, i);
        struct input_file file = {.events = run.count};
        if (!task->is.spec->by_event)
            inputs_file_at(&task->is.ledger, MAIN_INPUT, run.first, &file);
        events += file.events;
    }
    return events;
}

/* `parts` may be NULL. NULL if no job can be made now. */
static struct hand *make_successor(const struct ending *ending, const GArray *parts)
{
    struct task *task = ending->task;
    const struct hand_record *past = &ending->hand->is;
    struct hand_record record = {past->role, true, .failures = past->failures,
                                 .strikes = past->strikes, .memory_mib = past->memory_mib};
    OWNED(classad) *job = making_template(task, past->role);
    classad_set_integer(job, "JobPrio", MIN(task->is.progress.priority + 1, INT32_MAX));
    classad_set_integer(job, "TaskFailures", past->failures);
    if (past->memory_mib > 0)
        classad_set_integer(job, "RequestMemory", past->memory_mib);
    if (parts) {
        record.events = events_in(task, parts);
        int64_t needed_kib = sizing_scratch_kib(task, (double)record.events);
        int64_t had_kib = classad_integer_of(ending->job->ad, "RequestDisk", 0);
        if (MIN(needed_kib, had_kib) > classad_integer_of(job, "RequestDisk", 0))
            classad_set_integer(job, "RequestDisk", MIN(needed_kib, had_kib));
    }
    if (parts && task->is.progress.has_replicas)
        orders_name_data(task, parts, job);
    keep_off_machine(ending, job);
    return making_one(task, job, record, ending->now_ms);
}

static void hand_on(const struct ending *ending, const struct run *first, guint count)
{
    struct ledger *ledger = &ending->task->is.ledger;
    g_autoptr(GArray) runs = g_array_append_vals(run_array_create(), first, count);
    struct hand *successor = make_successor(ending, runs);
    run_array_tidy(runs);
    for (guint i = 0; i < runs->len; i++) {
        if (successor)
            ledger_assign(ledger, &successor->holding, g_array_index(runs, struct run, i));
        else
            ledger_make_ready(ledger, g_array_index(runs, struct run, i));
    }
}

static void hand_on_halves(const struct ending *ending, const GArray *parts)
{
    const struct run *all = (const struct run *)parts->data;
    guint half = parts->len / 2;
    if (half > 0) {
        hand_on(ending, all, half);
        hand_on(ending, all + half, parts->len - half);
        return;
    }
    int64_t middle = all->first + all->count / 2;
    struct run halves[] = {run_within(*all, 0, middle), run_within(*all, middle, INT64_MAX)};
    for (size_t i = 0; i < G_N_ELEMENTS(halves); i++)
        if (halves[i].count > 0)
            hand_on(ending, &halves[i], 1);
}

/* Failures */

/* True if there is more to be had, and the failure is then not held against the input. */
static bool raise_memory(const struct ending *ending)
{
    struct hand *hand = ending->hand;
    int64_t had_mib = ending->job->claim->portion->amount[RESOURCE_MEMORY];
    if (ending->hold_code != HOLD_OUT_OF_MEMORY)
        return false;
    hand->is.memory_mib = sizing_more_memory_mib(ending->task->tasks, had_mib);
    if (hand->is.role == AS_SCOUT || (task_draws_ranges(ending->task) && hand->is.role != AS_MERGE))
        sizing_learn_memory(ending->task, (struct usage){.cores = ending->usage.cores,
                                                         .peak_mib = task_draws_ranges(ending->task)
                                                                         ? hand->is.memory_mib
                                                                         : had_mib});
    return hand->is.memory_mib > had_mib;
}

static void retry_files(const struct ending *ending, const char *why)
{
    struct task *task = ending->task;
    struct hand_record *record = &ending->hand->is;
    g_autoptr(GArray) runs = ledger_settle_all(&task->is.ledger, &ending->hand->holding);
    g_autoptr(GArray) parts = cutting_by_file(task, runs);
    int64_t attempts = task->is.spec->attempts;
    if (!raise_memory(ending)) {
        record->failures++;
        record->strikes += parts->len == 1 || attempts == 1;
    }
    bool is_scouting = record->role == AS_SCOUT && task->is.progress.state == TASK_SCOUTING;
    bool is_over = record->strikes >= attempts || (is_scouting && record->failures >= attempts);
    for (guint i = 0; is_over && i < runs->len; i++) {
        if (record->strikes >= attempts)
            ledger_fail(&task->is.ledger, g_array_index(runs, struct run, i), why);
        else
            ledger_make_ready(&task->is.ledger, g_array_index(runs, struct run, i));
    }
    if (is_over || parts->len == 0)
        return;
    if (record->failures > 1 && !is_scouting)
        hand_on_halves(ending, parts);
    else
        hand_on(ending, (const struct run *)parts->data, parts->len);
}

static void retry_ranges(const struct ending *ending, const char *why)
{
    struct task *task = ending->task;
    if (raise_memory(ending)) {
        task->is.progress.scouts_cut -= ending->hand->is.role == AS_SCOUT;
        return;
    }
    g_autoptr(GArray) runs = ledger_settle_all(&task->is.ledger, &ending->hand->holding);
    for (guint i = 0; i < runs->len; i++)
        ending_charge_range(task, g_array_index(runs, struct run, i), why);
    if (ending->hand->is.drawn > 0 || ++task->is.progress.fruitless_jobs < FRUITLESS_JOBS)
        return;
    g_autofree char *reason = g_strdup_printf(
        "%d workers in a row ended without asking for a range; the last: %s", FRUITLESS_JOBS, why);
    task_halt(task, HALT_EXHAUSTED, reason);
}

/* Until one merge has worked, the program is likelier to be at fault than the pieces, and to give
 * them up would throw away all the task's work, load by load. */
static void fail_merge(struct hand *hand, const char *why)
{
    const struct task_progress *progress = &hand->task->is.progress;
    if (progress->next_output > 0 || progress->state == TASK_FINISHING) {
        yield_give_up_merge(hand, why);
        return;
    }
    g_autofree char *reason =
        g_strconcat("no merge has succeeded; the last to fail was ", why, NULL);
    task_halt(hand->task, HALT_EXHAUSTED, reason);
}

static void retry_errand(const struct ending *ending, const char *why)
{
    struct hand *hand = ending->hand;
    hand->is.failures += !raise_memory(ending);
    if (hand->is.failures < ending->task->is.spec->attempts) {
        const struct hand *successor = make_successor(ending, NULL);
        yield_pass_pieces(hand, successor);
    } else if (hand->is.role == AS_MERGE) {
        fail_merge(hand, why);
    } else {
        task_halt(ending->task, HALT_EXHAUSTED, why);
    }
}

static char *describe_failure(const struct ending *ending)
{
    const struct ended_message *ended = ending->ended;
    const struct classad *job = ending->job->ad;
    const char *said = ending->hand->complaint;
    g_autoptr(GString) text = g_string_new(NULL);
    if (ending->job->status != JOB_RUNNING)
        g_string_append(
            text, classad_string_of(
                      job, ending->job->status == JOB_HELD ? "HoldReason" : "RemoveReason", ""));
    else if (!ended_by_itself(ended))
        g_string_append(text, ended->reason);
    else if (ended->outcome == CLAIM_SIGNALLED || ended->code != 0)
        g_string_printf(text, "%s %d", ended->outcome == CLAIM_EXITED ? "exit code" : "signal",
                        ended->code);
    else if (task_draws_ranges(ending->task) && role_takes_units(ending->hand->is.role))
        g_string_append(text, "it finished no range");
    else
        g_string_append(text, "it ended without reporting its work");
    return g_strdup_printf("%s job %d.%d on %s: %.1000s%s%s",
                           task_role_names[ending->hand->is.role], ending->job->id.cluster,
                           ending->job->id.proc, ending->slot->machine->name, text->str,
                           said && *said ? ": " : "", said ? said : "");
}

static void take_failure(const struct ending *ending)
{
    struct task *task = ending->task;
    struct task_progress *progress = &task->is.progress;
    char *why = describe_failure(ending);
    g_free(progress->complaint);
    progress->complaint = why;
    progress->failed_jobs++;
    views_record_stay(ending->hand, ending->slot, ending->ended, ending->usage, "failed", why);
    if (!role_takes_units(ending->hand->is.role))
        retry_errand(ending, why);
    else
        (task_draws_ranges(task) ? retry_ranges : retry_files)(ending, why);
}

/* The three ways to end */

static bool has_succeeded(const struct ending *ending)
{
    const struct hand_record *record = &ending->hand->is;
    bool exited_well = ending->ended->outcome == CLAIM_EXITED && ending->ended->code == 0;
    if (record->role == AS_REGISTER || record->role == AS_CLOSE)
        return exited_well;
    if (record->role == AS_MERGE || !task_draws_ranges(ending->task))
        return record->is_reported;
    return exited_well && (record->events > 0 || (record->drawn == 0 && record->was_turned_away));
}

static void take_success(const struct ending *ending)
{
    struct hand *hand = ending->hand;
    struct task_progress *progress = &ending->task->is.progress;
    views_record_stay(hand, ending->slot, ending->ended, ending->usage, "done", NULL);
    if (!role_takes_units(hand->is.role)) {
        closing_errand_done(hand);
        return;
    }
    progress->scouts_good += hand->is.role == AS_SCOUT;
    sizing_learn(ending->task, hand, ending->usage);
}

/* Through no fault of its own. */
static bool was_interrupted(const struct ending *ending)
{
    const struct task_record *task = &ending->task->is;
    enum claim_outcome outcome = ending->ended->outcome;
    if (task_has_ended(task) ||
        (task->progress.is_hasty && role_takes_units(ending->hand->is.role)))
        return true;
    if (ending->hand->is.is_timed && ending->hold_code == HOLD_JOB_DURATION_EXCEEDED)
        return true;
    return ending->job->status == JOB_RUNNING &&
           (outcome == CLAIM_EVICTED || outcome == CLAIM_REFUSED);
}

/* True if the job may wait for another place. */
static bool take_interruption(const struct ending *ending)
{
    struct hand *hand = ending->hand;
    struct task_progress *progress = &ending->task->is.progress;
    bool stays = ending->job->status == JOB_RUNNING && !ended_by_itself(ending->ended) &&
                 ending->ended->outcome != CLAIM_FAILED;
    views_record_stay(hand, ending->slot, ending->ended, ending->usage, "evicted", NULL);
    if (hand->is.is_timed && !stays) /* the estimate was too low */
        progress->measured_core_ms += ending->usage.wall_ms * ending->usage.cores;
    if (hand->is.role == AS_SCOUT && !hand->is.is_bound) {
        progress->scouts_cut--;
        progress->cursor = MIN(progress->cursor, hand->is.from);
    }
    if (!stays)
        return false;
    hand_enter(hand, hand->is.is_bound ? HAND_BOUND : HAND_BLANK);
    if (!hand->is.is_bound) {
        hand_give_back(hand);
        cutting_undo(hand, ending->job->ad);
    }
    hand_save(hand);
    return true;
}

/* It may have put files in the output directory, and a list of them, but they are no result. */
static void note_strays(const struct ending *ending)
{
    const struct task *task = ending->task;
    const struct hand_record *record = &ending->hand->is;
    bool writes_outputs = task->is.spec->merges ? record->role == AS_MERGE
                                                : role_takes_units(record->role) && task->dataset;
    g_autofree char *list = task_list_name(task->is.spec->name, record->serial);
    if (writes_outputs && !record->is_reported && ending->ended->outcome != CLAIM_REFUSED)
        yield_note_stray(ending->task, list);
}

static void note_orphan(const struct hand *hand)
{
    struct task *task = hand->task;
    if (task_draws_ranges(task) && hand->is.role == AS_ORDINARY &&
        ledger_is_open_within(&task->is.ledger, hand->is.from, hand->is.to))
        g_array_append_val(task->orphans, hand->is.from);
}

static struct ending ending_of(struct hand *hand, struct job *job, const struct slot *slot,
                               const struct ended_message *ended, int64_t now_ms)
{
    struct usage usage = {MAX(ended->at_ms - job->claim->since_ms, 0),
                          job->claim->portion->amount[RESOURCE_CPUS],
                          (ended->peak_memory_kib + KIB_PER_MIB - 1) / KIB_PER_MIB};
    int64_t hold_code = ended->outcome == CLAIM_FAILED ? ended->code : 0;
    if (job->status == JOB_HELD)
        hold_code = classad_integer_of(job->ad, "HoldReasonCode", 0);
    return (struct ending){hand, hand->task, job, slot, ended, usage, hold_code, now_ms};
}

bool tasks_claim_ended(struct tasks *tasks, struct job *job, const struct slot *slot,
                       const struct ended_message *ended, int64_t now_ms)
{
    struct hand *hand = hand_find(tasks, job->id);
    if (!hand)
        return false;
    struct ending ending = ending_of(hand, job, slot, ended, now_ms);
    orders_trim(job->ad);
    note_strays(&ending);
    note_orphan(hand);
    if (hand->is.drawn > 0)
        hand->task->is.progress.fruitless_jobs = 0;
    task_changed(hand->task);
    if (has_succeeded(&ending))
        take_success(&ending);
    else if (!was_interrupted(&ending))
        take_failure(&ending);
    else if (take_interruption(&ending))
        return false;
    hand_give_back(hand);
    hand_drop(hand);
    return true;
}
