/* commands.c: what an owner, or an administrator, can do to a task. */
#include "negotiator/core/tasks/inside.h"

enum {
    WRITE_OFF_LIMIT_RUNS = 20000 /* it is done in one step */
};

struct order {
    struct task *task;
    const struct asker *asker;
    int64_t number;
};

static void clear_halt(struct task *task)
{
    task->is.progress.halt = HALT_NONE;
    task->is.progress.fruitless_jobs = 0;
    g_clear_pointer(&task->is.progress.reason, g_free);
}

static bool set_priority(const struct order *order, struct error *err)
{
    struct task *task = order->task;
    struct claims *claims = task->tasks->claims;
    if (order->number < -1000000000 || order->number > 1000000000)
        return error_set(err, "a priority is at most 1000000000 either way");
    int64_t step = order->number - task->is.progress.priority;
    task->is.progress.priority = order->number;
    for (const GList *link = task->hands.tail; link; link = link->prev) {
        const struct hand *hand = link->data;
        if (hand->phase == HAND_RUNNING)
            break;
        struct job *job = queue_find(claims->queue, hand->id);
        OWNED(classad) *ad = classad_copy(job->ad);
        classad_set_integer(ad, "JobPrio", job->priority + step);
        claims_stop_waiting(claims, job);
        queue_replace_ad(claims->queue, job, ad);
        claims_follow_status(claims, job);
    }
    return true;
}

static bool pause_task(const struct order *order, struct error *err)
{
    if (order->task->is.progress.halt != HALT_NONE)
        return error_set(err, "it is paused already");
    g_autofree char *reason = g_strconcat("paused by ", order->asker->user, NULL);
    task_halt(order->task, HALT_PAUSED, reason);
    return true;
}

static bool resume(const struct order *order, struct error *err)
{
    struct task *task = order->task;
    if (task->is.progress.halt == HALT_NONE)
        return error_set(err, "it is not paused");
    clear_halt(task);
    task_enter(task, task->is.progress.state, order->asker->now_ms);
    return true;
}

static bool release(const struct order *order, struct error *err)
{
    if (order->task->is.progress.state != TASK_SCOUTING)
        return error_set(err, "it is not scouting");
    scouting_release(order->task, order->asker->now_ms);
    return true;
}

static bool finish(const struct order *order, UNUSED struct error *err)
{
    clear_halt(order->task);
    order->task->is.progress.is_hasty |= order->number == 1;
    task_enter(order->task, TASK_FINISHING, order->asker->now_ms);
    return true;
}

static bool kill_task(const struct order *order, UNUSED struct error *err)
{
    task_set_reason(order->task, "killed by %s", order->asker->user);
    task_enter(order->task, TASK_ABORTED, order->asker->now_ms);
    return true;
}

/* A job that is on its way out would be taken for one that failed. */
static bool check_quiet(const struct task *task, struct error *err)
{
    bool is_withdrawing = task_has_ended(&task->is) || task->is.progress.is_hasty;
    return !is_withdrawing || task->hands.length == 0 ||
           error_set(err, "its jobs have yet to leave the queue");
}

/* The closing job removes the pieces' directory, so it must not meet new work. */
static bool reopen(struct task *task, int64_t now_ms, struct error *err)
{
    struct task_progress *progress = &task->is.progress;
    if (task_jobs_as(task, AS_CLOSE) > 0)
        return error_set(err, "it is being closed; wait for its end");
    if (!check_quiet(task, err) || !intake_check_counts(task, err))
        return false;
    progress->is_closed = progress->is_hasty = false;
    if (progress->state < TASK_FINISHING)
        return true;
    clear_halt(task);
    bool scouts_again = progress->state == TASK_BROKEN;
    if (scouts_again)
        progress->scouts_cut = progress->scouts_good = 0;
    progress->cursor = 0;
    task_enter(task, scouts_again ? TASK_SCOUTING : TASK_RUNNING, now_ms);
    return true;
}

static bool retry(const struct order *order, struct error *err)
{
    struct task *task = order->task;
    struct task_progress *progress = &task->is.progress;
    bool reads_on = progress->stage == INTAKE_OVER && family_has_more_input(task);
    if (progress->has_stale_input &&
        (progress->state == TASK_DONE || progress->stage <= INTAKE_MAIN))
        return error_set(err, "its parent has remade outputs that it had read: submit it anew");
    if (progress->state == TASK_DONE && !reads_on)
        return error_set(err, "all its input has been processed");
    if (!reopen(task, order->asker->now_ms, err))
        return false;
    if (reads_on)
        progress->stage = INTAKE_MAIN;
    progress->is_retrying = true;
    return true;
}

static bool may_remake(const struct task *task, struct error *err)
{
    const struct task_progress *progress = &task->is.progress;
    if (progress->state == TASK_FINISHING)
        return error_set(err, "it is finishing; wait for its end");
    bool is_cut_short = progress->state == TASK_ABORTED || progress->state == TASK_BROKEN ||
                        progress->stage != INTAKE_OVER ||
                        task->is.ledger.runs[UNITS_READY] > WRITE_OFF_LIMIT_RUNS;
    return !task_has_ended(&task->is) || !is_cut_short ||
           error_set(err, "it did not come to its end: retry it first");
}

/* What `finish` left out stays out, until a retry. */
static bool remake(const struct order *order, struct error *err)
{
    struct task *task = order->task;
    struct row row;
    if (order->number < 0 || !shelf_first(task_shelf(task, SHELF_OUTPUTS), order->number, &row) ||
        row.number != order->number)
        return error_set(err, "it has no output %" PRId64, order->number);
    bool had_ended = task_has_ended(&task->is);
    if (!may_remake(task, err) || !family_check_readers(task, order->number, err) ||
        !reopen(task, order->asker->now_ms, err))
        return false;
    if (had_ended)
        ledger_write_off(&task->is.ledger, "the task was finished without it");
    family_note_remake(task, order->number);
    return yield_remake(task, order->number);
}

static bool forget(const struct order *order, struct error *err)
{
    struct task *task = order->task;
    if (!task_has_ended(&task->is))
        return error_set(err, "it has not ended");
    for (guint i = 0; i < task->followers->len; i++) {
        const struct task *other =
            tasks_find(task->tasks, g_array_index(task->followers, int64_t, i));
        if (other && !task_has_ended(&other->is) && other->is.progress.stage <= INTAKE_MAIN)
            return error_set(err, "task %" PRId64 " has yet to read its outputs", other->is.id);
    }
    if (!check_quiet(task, err))
        return false;
    task_enter(task, TASK_LEAVING, order->asker->now_ms);
    return true;
}

static const struct {
    bool (*obey)(const struct order *order, struct error *err);
    bool after_the_end;
} verbs[TASK_VERB_COUNT] = {
    [TASK_SET_PRIORITY] = {set_priority, true},
    [TASK_PAUSE] = {pause_task, false},
    [TASK_RESUME] = {resume, false},
    [TASK_RELEASE] = {release, false},
    [TASK_FINISH] = {finish, false},
    [TASK_KILL] = {kill_task, false},
    [TASK_RETRY] = {retry, true},
    [TASK_REMAKE] = {remake, true},
    [TASK_FORGET] = {forget, true},
};

static bool command(struct task *task, const struct asker *asker,
                    const struct task_message *request, struct error *err)
{
    bool is_done = false;
    if (!asker_commands(asker, task->is.job))
        error_set(err, "it belongs to another user");
    else if (task_has_ended(&task->is) && !verbs[request->verb].after_the_end)
        error_set(err, "it has ended");
    else
        is_done = verbs[request->verb].obey(&(struct order){task, asker, request->number}, err);
    if (is_done)
        task_changed(task);
    return is_done || error_wrap(err, NOWHERE, "task %s", task->is.spec->name);
}

static bool answer(struct tasks *tasks, const struct asker *asker, int64_t *upload,
                   const struct task_message *request, struct page *page, struct error *err)
{
    struct task *task = NULL;
    if (request->verb < TASK_SUBMIT)
        return views_page(tasks, asker, request, page, err);
    if (request->verb == TASK_SUBMIT) {
        if (!intake_submit(tasks, asker, upload, request, &task, err))
            return false;
    } else if (!(task = tasks_named(tasks, asker->user, request->name, err)) ||
               !command(task, asker, request, err)) {
        return false;
    }
    if (task)
        page_add(page, views_task(task, asker->now_ms));
    return true;
}

bool tasks_request(struct tasks *tasks, const struct asker *asker, int64_t *upload,
                   const struct task_message *request, struct page_message *page, struct error *err)
{
    struct page made = page_create(tasks->farm->context);
    bool is_answered =
        overlay_check(tasks->overlay, err) && answer(tasks, asker, upload, request, &made, err);
    *page = made.message;
    return is_answered;
}
