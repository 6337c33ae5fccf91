/* tasks.c: which tasks there are, and whose turn it is to be looked at. */
#include "negotiator/core/tasks/inside.h"

enum {
    TASKS_PER_STEP = 16,
    ROWS_PER_STEP = 4000,
    WITHDRAWALS_PER_STEP = 200,
};

static int compare_ids(const void *a, const void *b, UNUSED void *arg)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

struct task *tasks_find(const struct tasks *tasks, int64_t id)
{
    return g_tree_lookup(tasks->by_id, &id);
}

struct task *tasks_from(const struct tasks *tasks, int64_t id)
{
    GTreeNode *node = g_tree_lower_bound(tasks->by_id, &id);
    return node ? g_tree_node_value(node) : NULL;
}

bool task_is_visible(const struct task *task)
{
    return task->is.progress.state != TASK_ARRIVING && task->is.progress.state != TASK_LEAVING;
}

struct task *tasks_named(const struct tasks *tasks, const char *user, const char *name,
                         struct error *err)
{
    gint64 id = 0;
    g_ascii_string_to_signed(name, 10, 1, INT64_MAX, &id, NULL);
    struct task *found = NULL;
    int namesakes = 0;
    EACH_TASK(task, tasks) {
        if (!task_is_visible(task) ||
            (task->is.id != id && !g_str_equal(task->is.spec->name, name)))
            continue;
        if (g_str_equal(task_owner(&task->is), user))
            return task;
        found = task;
        namesakes++;
    }
    if (namesakes != 1)
        error_set(err,
                  namesakes ? "several users have a task %.200s: give its number"
                            : "there is no task %.200s",
                  name);
    return namesakes == 1 ? found : NULL;
}

/* Lists */

void task_enlist(struct task *task, enum task_list list)
{
    if (task->in_list[list].data)
        return;
    task->in_list[list].data = task;
    g_queue_push_tail_link(&task->tasks->lists[list], &task->in_list[list]);
}

static void unlist(struct task *task, enum task_list list)
{
    if (task->in_list[list].data)
        g_queue_unlink(&task->tasks->lists[list], &task->in_list[list]);
    task->in_list[list].data = NULL;
}

struct task *tasks_take_first(struct tasks *tasks, enum task_list list)
{
    struct task *task = g_queue_peek_head(&tasks->lists[list]);
    if (task)
        unlist(task, list);
    return task;
}

void tasks_stir_all(struct tasks *tasks, enum task_list list)
{
    for (struct task *task; (task = tasks_take_first(tasks, list));)
        task_enlist(task, LIST_STIRRED);
}

void task_changed(struct task *task)
{
    task_enlist(task, LIST_UNSAVED);
    task_enlist(task, LIST_STIRRED);
}

void task_stir_followers(const struct task *task)
{
    for (guint i = task->followers->len; i-- > 0;) {
        struct task *follower = tasks_find(task->tasks, g_array_index(task->followers, int64_t, i));
        if (follower)
            task_enlist(follower, LIST_STIRRED);
        else
            g_array_remove_index(task->followers, i);
    }
}

/* States */

void task_set_reason(struct task *task, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(task->is.progress.reason);
    task->is.progress.reason = reason;
    note(task->tasks->claims->notes, LOG_LEVEL_INFO, "task %s of %s: %s", task->is.spec->name,
         task_owner(&task->is), reason);
    task_changed(task);
}

void task_halt(struct task *task, enum task_halt halt, const char *reason)
{
    if (task_has_ended(&task->is) || task->is.progress.halt != HALT_NONE)
        return;
    task->is.progress.halt = halt;
    task_set_reason(task, "%s", reason);
}

void task_enter(struct task *task, enum task_state state, int64_t now_ms)
{
    struct task_progress *progress = &task->is.progress;
    progress->state = state;
    progress->ended_s = task_has_ended(&task->is) ? whole_seconds(now_ms) : 0;
    if (state == TASK_SCOUTING || state == TASK_RUNNING) {
        progress->pace_since_s = whole_seconds(now_ms);
        progress->pace_from_units = progress->done_units;
    }
    if (task_has_ended(&task->is)) {
        progress->halt = HALT_NONE;
        task_stir_followers(task);
    }
    task_changed(task);
}

/* Coming and going */

static char *dataset_of(const struct task_record *record)
{
    const struct task_spec *spec = record->spec;
    if (!*spec->outputs && !spec->range_events)
        return NULL;
    return spec->output_dataset ? g_strdup(spec->output_dataset)
                                : g_strdup_printf("user.%s.%s", task_owner(record), spec->name);
}

struct task *task_adopt(struct tasks *tasks, struct task_record *record, int64_t now_ms)
{
    struct task *task = g_new(struct task, 1);
    struct group *group = accounts_of_job(tasks->claims->accounts, record->job, now_ms)->group;
    *task = (struct task){
        *record,
        tasks,
        dataset_of(record),
        group,
        &tasks->crowds[(group->whole ? group->whole : group)->index],
        .followers = g_array_new(false, false, sizeof(int64_t)),
        .orphans = g_array_new(false, false, sizeof(int64_t)),
    };
    if (!shape_of_job(record->job, NULL, tasks->farm->kinds, now_ms, &task->shape, NULL))
        task->shape = (struct shape){.nodes = 1, .per_node.amount[RESOURCE_CPUS] = 1};
    g_tree_insert(tasks->by_id, &task->is.id, task);
    return task;
}

static void task_destroy(void *doomed)
{
    struct task *task = doomed;
    for (GList *link = task->hands.head, *next; link; link = next) {
        next = link->next;
        hand_free(link->data);
    }
    for (enum task_list list = 0; list < TASK_LIST_COUNT; list++)
        unlist(task, list);
    task_record_finish(&task->is);
    g_array_unref(task->followers);
    g_array_unref(task->orphans);
    g_free(task->dataset);
    g_free(task);
}

struct restoring {
    struct tasks *tasks;
    int64_t now_ms;
};

/* A parent is older than its followers, and so is there before them. */
static void restore(void *arg, struct task_record *record)
{
    const struct restoring *restoring = arg;
    struct task *task = task_adopt(restoring->tasks, record, restoring->now_ms);
    struct task *parent = tasks_find(restoring->tasks, record->progress.parent);
    if (parent)
        g_array_append_val(parent->followers, task->is.id);
    if (record->progress.state == TASK_ARRIVING)
        task->is.progress.state = TASK_LEAVING;
    hands_restore(task);
    task_enlist(task, LIST_STIRRED);
}

struct tasks *tasks_create(struct tasks_setup setup, int64_t now_ms, struct error *err)
{
    struct tasks *tasks = g_new(struct tasks, 1);
    struct queue *queue = setup.claims->queue;
    const GPtrArray *groups = setup.groups->all;
    *tasks = (struct tasks){
        .claims = setup.claims,
        .queue = queue,
        .farm = setup.claims->farm,
        .groups = setup.groups,
        .catalogue = setup.catalogue,
        .settings = setup.claims->farm->settings,
        .overlay = overlay_create(queue->records.store),
        .by_id = g_tree_new_full(compare_ids, NULL, NULL, task_destroy),
        .hands = g_hash_table_new(g_int64_hash, g_int64_equal),
        .crowds = g_new0(struct crowd, groups->len),
        .unthrottle_ms = NEVER,
    };
    for (guint i = 0; i < groups->len; i++) {
        const struct task_throttle *own = &((struct group *)groups->pdata[i])->settings->throttle;
        tasks->crowds[i].throttle =
            own->waiting ? *own : tasks->settings->negotiator.tasks.throttle;
    }
    if (task_records_load(&queue->records, tasks->overlay, restore,
                          &(struct restoring){tasks, now_ms}, err) &&
        overlay_check(tasks->overlay, err))
        return tasks;
    tasks_destroy(tasks);
    return NULL;
}

void tasks_destroy(struct tasks *tasks)
{
    if (!tasks)
        return;
    g_tree_unref(tasks->by_id);
    g_hash_table_unref(tasks->hands);
    overlay_destroy(tasks->overlay);
    g_free(tasks->crowds);
    g_free(tasks);
}

void tasks_save(struct tasks *tasks)
{
    for (const struct task *task; (task = tasks_take_first(tasks, LIST_UNSAVED));)
        task_record_save(&tasks->queue->records, &task->is);
    overlay_end_step(tasks->overlay, tasks->queue->records.writes);
}

/* Work */

/* Why the task has no use for that job any more, or NULL. */
static const char *reason_to_withdraw(const struct hand *hand)
{
    const struct task_progress *progress = &hand->task->is.progress;
    bool waits = hand->phase != HAND_RUNNING;
    if (task_has_ended(&hand->task->is))
        return "its task has ended";
    if (progress->halt != HALT_NONE && waits)
        return "its task is paused";
    if (progress->state == TASK_FINISHING && role_takes_units(hand->is.role) &&
        (waits || progress->is_hasty))
        return "its task is finishing";
    return NULL;
}

static void withdraw_unwanted(struct task *task, int64_t now_ms)
{
    if (task->is.progress.halt == HALT_NONE && task->is.progress.state < TASK_FINISHING)
        return;
    int left = WITHDRAWALS_PER_STEP;
    bool spares_running = !task_has_ended(&task->is) && !task->is.progress.is_hasty;
    for (GList *link = task->hands.tail, *previous; link && left > 0; link = previous) {
        struct hand *hand = link->data;
        previous = link->prev;
        if (spares_running && hand->phase == HAND_RUNNING)
            break;
        const char *reason = reason_to_withdraw(hand);
        const struct job *job = reason ? queue_find(task->tasks->queue, hand->id) : NULL;
        if (!reason || (job && job->status == JOB_REMOVED))
            continue;
        hand_withdraw(hand, reason, now_ms);
        left--;
    }
    if (left == 0)
        task_enlist(task, LIST_STIRRED);
}

static void sweep(struct task *task)
{
    struct tasks *tasks = task->tasks;
    if (!shelves_clear(tasks->overlay, task->is.id, ROWS_PER_STEP)) {
        task_enlist(task, LIST_HELD_UP);
        return;
    }
    task_record_delete(&tasks->queue->records, task->is.id);
    g_tree_remove(tasks->by_id, &task->is.id);
}

static void tend(struct task *task, int64_t now_ms)
{
    struct task_progress *progress = &task->is.progress;
    if (progress->state == TASK_ARRIVING)
        return;
    if (progress->is_retrying) {
        progress->is_retrying = !ledger_retry(&task->is.ledger, ROWS_PER_STEP);
        task_changed(task);
        return;
    }
    if (progress->state < TASK_FINISHING)
        intake_step(task, now_ms);
    scouting_judge(task, now_ms);
    withdraw_unwanted(task, now_ms);
    making_top_up(task, now_ms);
    if (progress->state == TASK_LEAVING) {
        sweep(task);
        return;
    }
    closing_advance(task, now_ms);
    if (publishing_is_behind(task))
        task_enlist(task, LIST_UNPUBLISHED);
}

static bool may_go_on(const struct tasks *tasks)
{
    return tasks->lists[LIST_HELD_UP].length > 0 && !overlay_is_backed_up(tasks->overlay) &&
           !(tasks->catalogue && catalogue_is_merging(tasks->catalogue));
}

int64_t tasks_due_ms(const struct tasks *tasks)
{
    if (tasks->has_failed)
        return NEVER;
    if (tasks->lists[LIST_STIRRED].length > 0 || may_go_on(tasks))
        return 0;
    int64_t publishing_ms = publishing_due_ms(tasks);
    return MIN(tasks->unthrottle_ms, publishing_ms);
}

static bool is_sound(struct tasks *tasks)
{
    struct error err;
    if (!tasks->has_failed && !overlay_check(tasks->overlay, &err)) {
        tasks->has_failed = true;
        note(tasks->claims->notes, LOG_LEVEL_ERROR, "%s; tasks stand still until a restart",
             err.cause);
    }
    return !tasks->has_failed;
}

void tasks_work(struct tasks *tasks, int64_t now_ms)
{
    if (tasks_due_ms(tasks) > now_ms || !is_sound(tasks))
        return;
    if (may_go_on(tasks))
        tasks_stir_all(tasks, LIST_HELD_UP);
    if (tasks->unthrottle_ms <= now_ms) {
        tasks->unthrottle_ms = NEVER;
        tasks_stir_all(tasks, LIST_THROTTLED);
    }
    for (guint left = MIN(tasks->lists[LIST_STIRRED].length, TASKS_PER_STEP); left > 0; left--)
        tend(tasks_take_first(tasks, LIST_STIRRED), now_ms);
    publishing_work(tasks, now_ms);
}
