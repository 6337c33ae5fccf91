#include "tools/simulate/tasks.h"

#include "classad/eval.h"
#include "tools/simulator/results.h"
#include "tools/task/sources.h"

struct task_files {
    GPtrArray *descriptions;
    GArray *tasks; /* struct simulated_task */
};

static void task_clear(void *doomed)
{
    struct simulated_task *task = doomed;
    g_array_unref(task->parts);
    classad_release(task->outcome);
}

static bool keep_part(void *parts, struct message *part, UNUSED struct error *err)
{
    struct message kept = {MESSAGE_TASK, .task = task_message_create(TASK_SUBMIT, "")};
    kept.task.number = part->task.number;
    kept.task.last = part->task.last;
    kept.task.parameters = classad_retain(part->task.parameters);
    kept.task.job = classad_retain(part->task.job);
    for (guint i = 0; i < part->task.files->len; i++)
        g_ptr_array_add(kept.task.files, data_file_copy(part->task.files->pdata[i]));
    g_array_append_val((GArray *)parts, kept);
    return true;
}

static bool read_task(struct task_files *files, const struct description_request *request,
                      struct error *err)
{
    struct description *description = description_read(request, err);
    if (!description)
        return false;
    g_ptr_array_add(files->descriptions, description);
    struct simulated_task task = {
        request->path, classad_string_of(description->parameters, "userName", request->owner),
        description->spec, .parts = g_array_new(false, false, sizeof(struct message))};
    g_array_set_clear_func(task.parts, (GDestroyNotify)message_clear);
    g_array_append_val(files->tasks, task);
    if (description->spec->event_s <= 0)
        return error_at(err, (struct origin){.file = request->path},
                        "cpuTime: a simulation needs the seconds that an event takes");
    return sources_send(description, (struct part_sink){keep_part, task.parts}, err);
}

struct task_files *task_files_read(const GPtrArray *paths, const struct settings *settings,
                                   struct classad_context *context, struct error *err)
{
    OWNED(task_files) *files = g_new(struct task_files, 1);
    *files =
        (struct task_files){g_ptr_array_new_with_free_func((GDestroyNotify)description_destroy),
                            g_array_new(false, false, sizeof(struct simulated_task))};
    g_array_set_clear_func(files->tasks, task_clear);
    for (guint i = 0; i < paths->len; i++) {
        struct description_request request = {paths->pdata[i], settings, context, "task",
                                              .is_simulated = true};
        if (!read_task(files, &request, err))
            return NULL;
    }
    return g_steal_pointer(&files);
}

void task_files_destroy(struct task_files *files)
{
    if (!files)
        return;
    g_array_unref(files->tasks);
    g_ptr_array_unref(files->descriptions);
    g_free(files);
}

void task_files_offer(struct task_files *files, struct simulation_setup *setup)
{
    setup->tasks = (struct simulated_task *)files->tasks->data;
    setup->task_count = files->tasks->len;
}

GArray *task_files_results(const struct task_files *files, int64_t start_s)
{
    GArray *results = g_array_new(false, false, sizeof(struct task_result));
    for (guint i = 0; i < files->tasks->len; i++) {
        const struct simulated_task *task = &g_array_index(files->tasks, struct simulated_task, i);
        const struct classad *ad = task->outcome;
        int64_t ended_s = classad_integer_of(ad, "CompletionDate", 0);
        struct task_result result = {
            .name = g_strdup(task->spec->name),
            .state = g_strdup(classad_string_of(ad, "State", "")),
            .unit = task->spec->by_event ? "event" : "file",
            .units = classad_integer_of(ad, "Units", 0),
            .done = classad_integer_of(ad, "UnitsDone", 0),
            .jobs = classad_integer_of(ad, "JobsStarted", 0),
            .outputs = classad_integer_of(ad, "OutputFiles", 0),
            .ended_s = ended_s ? ended_s - start_s : -1,
        };
        g_array_append_val(results, result);
    }
    return results;
}
