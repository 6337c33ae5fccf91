/* family.c: what a retry or a remake means for tasks that read one another's outputs.
 *
 * A remade output may share a job or a merge with new work, so a child cannot tell it from news. It
 * therefore reads nothing that its parent makes after remaking something that it has read. */
#include "negotiator/core/tasks/inside.h"

static struct task *child_at(const struct task *parent, guint index)
{
    return tasks_find(parent->tasks, g_array_index(parent->followers, int64_t, index));
}

bool family_check_readers(const struct task *parent, int64_t output, struct error *err)
{
    for (guint i = 0; i < parent->followers->len; i++) {
        const struct task *child = child_at(parent, i);
        if (child && !task_has_ended(&child->is) && child->is.progress.stage <= INTAKE_MAIN &&
            output < child->is.progress.listed)
            return error_set(err, "task %" PRId64 " is still reading its outputs", child->is.id);
    }
    return true;
}

void family_note_remake(const struct task *parent, int64_t output)
{
    for (guint i = 0; i < parent->followers->len; i++) {
        struct task *child = child_at(parent, i);
        if (child && output < child->is.progress.listed) {
            child->is.progress.has_stale_input = true;
            task_changed(child);
        }
    }
}

bool family_has_more_input(const struct task *child)
{
    const struct task_progress *progress = &child->is.progress;
    const struct task *parent = tasks_find(child->tasks, progress->parent);
    return parent && task_is_visible(parent) && !progress->has_stale_input &&
           (!task_has_ended(&parent->is) || progress->listed < parent->is.progress.next_output);
}
