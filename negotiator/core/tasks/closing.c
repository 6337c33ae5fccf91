/* closing.c: the end of a task: the last merges, the site's hooks, and the verdict.
 *
 * The negotiator has no user's rights, so whatever touches the output directory or runs a hook is a
 * job like the others. */
#include "common/hook.h"
#include "negotiator/core/tasks/inside.h"

enum {
    OUTPUTS_PER_REGISTRATION = 1000
};

const char *closing_hook(const struct task *task, const char *point)
{
    const struct hook_settings *hooks = &task->tasks->settings->host.hooks;
    return task->dataset ? hook_find(hooks, point, task->is.spec->experiment) : NULL;
}

static bool input_is_spent(const struct task *task)
{
    const struct task_progress *progress = &task->is.progress;
    for (enum task_role role = 0; role_takes_units(role); role++)
        if (task_jobs_as(task, role) > 0)
            return false;
    return progress->state == TASK_FINISHING ||
           (progress->stage == INTAKE_OVER && task->is.ledger.units[UNITS_READY] == 0);
}

static void make_errand(struct task *task, enum task_role role, int64_t now_ms)
{
    OWNED(classad) *job = task_jobs_as(task, role) == 0 ? making_template(task, role) : NULL;
    if (job)
        making_one(task, job, (struct hand_record){role, .is_bound = true}, now_ms);
}

void closing_errand_done(const struct hand *hand)
{
    struct task *task = hand->task;
    if (hand->is.role == AS_REGISTER) {
        task->is.progress.registered = hand->is.to;
        names_delete_before(task_shelf(task, SHELF_RETRACTED), hand->is.retracted_to);
    }
    if (hand->is.role == AS_CLOSE) {
        names_delete_before(task_shelf(task, SHELF_STRAYS), hand->is.to);
        task->is.progress.is_closed = !task_has_any(task, SHELF_STRAYS);
    }
}

static void conclude(struct task *task, int64_t now_ms)
{
    const struct task_progress *progress = &task->is.progress;
    int64_t undone = progress->units - progress->done_units;
    const char *unit = task->is.spec->by_event ? "events" : "files";
    if (progress->units == 0)
        task_set_reason(task, "it has no input");
    else if (undone > 0)
        task_set_reason(task, "%" PRId64 " of %" PRId64 " %s were not processed", undone,
                        progress->units, unit);
    else if (progress->stage != INTAKE_OVER)
        task_set_reason(task, "it was finished before all its input was known");
    bool is_whole = undone == 0 && progress->stage == INTAKE_OVER;
    task_enter(task,
               progress->done_units == 0 ? TASK_FAILED
               : is_whole                ? TASK_DONE
                                         : TASK_FINISHED,
               now_ms);
}

void closing_advance(struct task *task, int64_t now_ms)
{
    const struct task_progress *progress = &task->is.progress;
    if (task_has_ended(&task->is) || progress->halt != HALT_NONE)
        return;
    bool is_spent = input_is_spent(task);
    yield_make_merges(task, is_spent, now_ms);
    bool is_merged = is_spent && progress->pieces == 0 && task_jobs_as(task, AS_MERGE) == 0;
    int64_t unregistered =
        closing_hook(task, "REGISTER")
            ? progress->next_output - progress->registered + task_has_any(task, SHELF_RETRACTED)
            : 0;
    if (unregistered >= (is_merged ? 1 : OUTPUTS_PER_REGISTRATION))
        make_errand(task, AS_REGISTER, now_ms);
    if (!is_merged || unregistered > 0 || task->hands.length > 0 || publishing_is_behind(task))
        return;
    if (!progress->is_closed &&
        (task->is.spec->merges || task_has_any(task, SHELF_STRAYS) || closing_hook(task, "FREEZE")))
        make_errand(task, AS_CLOSE, now_ms);
    else
        conclude(task, now_ms);
}
