/* scouting.c: the few jobs that go first, and whether the rest may follow.
 *
 * Each scout begins where the last ended, so no bad file can fail them all. */
#include "negotiator/core/tasks/inside.h"

enum {
    TENTHS = 10
};

int64_t scouting_wanted(const struct task *task)
{
    const struct task_progress *progress = &task->is.progress;
    bool has_input =
        ledger_find(&task->is.ledger, UNITS_READY, progress->cursor, &(struct run){0}, NULL);
    return has_input ? MAX(task->is.spec->scouts - progress->scouts_cut, 0) : 0;
}

void scouting_release(struct task *task, int64_t now_ms)
{
    task->is.progress.cursor = 0;
    task_enter(task, TASK_RUNNING, now_ms);
}

static bool are_enough(const struct task *task, int64_t out_of)
{
    int64_t good = task->is.progress.scouts_good;
    return good > 0 && good * TENTHS >= task->is.spec->scout_tenths * out_of;
}

static bool are_all_back(const struct task *task)
{
    const struct task_progress *progress = &task->is.progress;
    const int64_t *count = task->count[AS_SCOUT];
    bool may_follow =
        progress->stage != INTAKE_OVER && progress->scouts_cut < task->is.spec->scouts;
    return count[HAND_BOUND] + count[HAND_RUNNING] == 0 && !may_follow &&
           scouting_wanted(task) == 0;
}

void scouting_judge(struct task *task, int64_t now_ms)
{
    const struct task_progress *progress = &task->is.progress;
    int64_t planned = task->is.spec->scouts;
    if (progress->state != TASK_SCOUTING)
        return;
    bool half_are_back = 2 * progress->scouts_good >= planned && are_enough(task, planned);
    if (!half_are_back && (progress->halt != HALT_NONE || !are_all_back(task)))
        return;
    if (half_are_back || progress->scouts_cut == 0 || are_enough(task, progress->scouts_cut)) {
        scouting_release(task, now_ms);
        return;
    }
    task_set_reason(task, "%" PRId64 " of %" PRId64 " scouts succeeded; the last to fail was %s",
                    progress->scouts_good, progress->scouts_cut,
                    progress->complaint ? progress->complaint : "withdrawn");
    task_enter(task, TASK_BROKEN, now_ms);
}
