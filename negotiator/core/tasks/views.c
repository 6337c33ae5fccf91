/* views.c: the ads of tasks, and of their outputs, failures and jobs, as docs/tasks.md has them. */
#include "negotiator/core/tasks/inside.h"

static const char *state_name(const struct task *task)
{
    static const char *const states[TASK_STATE_COUNT] = {
        "arriving", "scouting", "running", "finishing", "done",
        "finished", "failed",   "broken",  "aborted",   "forgotten"};
    const struct task_progress *progress = &task->is.progress;
    if (progress->halt != HALT_NONE)
        return progress->halt == HALT_PAUSED ? "paused" : "exhausted";
    bool awaits_input = progress->state < TASK_FINISHING && !intake_allows_work(task);
    return awaits_input ? "pending" : states[progress->state];
}

/* At the pace since it was released or resumed. */
static void add_estimate(const struct task *task, int64_t now_ms, struct classad *ad)
{
    const struct task_progress *progress = &task->is.progress;
    const int64_t *units = task->is.ledger.units;
    int64_t done = progress->done_units - progress->pace_from_units;
    double elapsed_s = (double)now_ms / MS_PER_S - (double)progress->pace_since_s;
    if (progress->state == TASK_RUNNING && progress->halt == HALT_NONE && done > 0)
        classad_set_real(ad, "SecondsLeft",
                         elapsed_s * (double)(units[UNITS_READY] + units[UNITS_HELD]) /
                             (double)done);
}

static void add_jobs(const struct task *task, struct classad *ad)
{
    int64_t running = 0;
    for (enum task_role role = 0; role < TASK_ROLE_COUNT; role++)
        running += task->count[role][HAND_RUNNING];
    classad_set_integer(ad, "JobsRunning", running);
    classad_set_integer(ad, "JobsWaiting", task->hands.length - running);
    classad_set_real(ad, "UnitsPerJob", sizing_units_per_job(task, AS_ORDINARY));
    classad_set_real(ad, "SecondsPerEvent", sizing_event_s(task));
    classad_set_integer(ad, "RequestMemory",
                        sizing_memory_mib(task, task->shape.per_node.amount[RESOURCE_CPUS]));
}

struct classad *views_task(const struct task *task, int64_t now_ms)
{
    const struct task_spec *spec = task->is.spec;
    struct classad *ad = task_record_describe(&task->is);
    classad_set_integer(ad, "Id", task->is.id);
    classad_set_string(ad, "Name", spec->name);
    classad_set_string(ad, "Owner", task_owner(&task->is));
    classad_set_string(ad, "State", state_name(task));
    classad_set_boolean(ad, "HasEnded", task_has_ended(&task->is));
    classad_set_string(ad, "Unit", spec->by_event ? "event" : "file");
    classad_set_string(ad, "OutputDirectory", spec->directory);
    if (task->dataset)
        classad_set_string(ad, "OutputDataset", task->dataset);
    classad_set_boolean(ad, "Frozen", task_is_frozen(task));
    add_jobs(task, ad);
    add_estimate(task, now_ms, ad);
    return ad;
}

void views_record_stay(const struct hand *hand, const struct slot *slot,
                       const struct ended_message *ended, struct usage usage, const char *outcome,
                       const char *failure)
{
    if (!hand->task->tasks->queue->records.store)
        return;
    g_autoptr(GString) value = g_string_sized_new(128);
    const int64_t numbers[] = {hand->id.cluster, hand->id.proc,
                               usage.cores,      hand->is.events,
                               usage.wall_ms,    ended->user_cpu_ms + ended->system_cpu_ms,
                               usage.peak_mib,   hand->is.output_bytes};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        pack_number(value, numbers[i]);
    const char *const texts[] = {task_role_names[hand->is.role], slot->machine->name, outcome,
                                 failure};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        pack_text(value, texts[i]);
    shelf_put(task_shelf(hand->task, SHELF_STAYS), hand->is.serial, value);
}

/* Pages. Each lister adds the ads from `*from` on of one thing, moves that on, and gives false at
 * the end. */

static struct classad *ad_create(const struct task *task)
{
    return classad_create(task->tasks->farm->context);
}

static bool list_stay(const struct task *task, int64_t *from, struct page *page)
{
    static const char *const numbers[] = {"ClusterId", "ProcId", "Cpus",        "Events",
                                          "WallMs",    "CpuMs",  "MemoryUsage", "OutputBytes"};
    static const char *const texts[] = {"Role", "Machine", "Outcome", "Reason"};
    struct row row;
    if (!shelf_first(task_shelf(task, SHELF_STAYS), *from, &row))
        return false;
    struct classad *ad = ad_create(task);
    classad_set_integer(ad, "Serial", row.number);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        classad_set_integer(ad, numbers[i], unpack_number(&row));
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        classad_set_string(ad, texts[i], unpack_text(&row));
    page_add(page, ad);
    *from = row.number + 1;
    return true;
}

static bool list_output(const struct task *task, int64_t *from, struct page *page)
{
    AUTO_PRODUCT product = {0};
    if (!products_first(task_shelf(task, SHELF_OUTPUTS), *from, &product))
        return false;
    for (guint i = 0; i < product.outputs->len; i++) {
        const struct task_output *output = &g_array_index(product.outputs, struct task_output, i);
        g_autofree char *path = g_build_filename(task->is.spec->directory, output->name, NULL);
        struct classad *ad = ad_create(task);
        classad_set_integer(ad, "Result", product.number);
        classad_set_string(ad, "Path", path);
        classad_set_integer(ad, "Bytes", output->bytes);
        classad_set_integer(ad, "Events", product.events);
        page_add(page, ad);
    }
    *from = product.number + 1;
    return true;
}

static bool list_failure(const struct task *task, int64_t *from, struct page *page)
{
    struct run run;
    struct input_file file;
    g_autofree char *why = NULL;
    if (!ledger_find(&task->is.ledger, UNITS_FAILED, *from, &run, &why) ||
        !inputs_file_at(&task->is.ledger, MAIN_INPUT, MAX(run.first, *from), &file))
        return false;
    run = run_within(run, file.units.first, run_end(file.units));
    struct classad *ad = ad_create(task);
    classad_set_string(ad, "File", file.name);
    if (task->is.spec->by_event) {
        classad_set_integer(ad, "FirstEvent", run.first - file.units.first + 1);
        classad_set_integer(ad, "LastEvent", run_end(run) - file.units.first);
    }
    classad_set_string(ad, "Reason", why);
    page_add(page, ad);
    *from = run_end(run);
    return true;
}

static bool ends_before(struct page *page, int64_t number)
{
    struct key key;
    key_of_number(&key, (uint64_t)number);
    return page_ends_before(page, key_span(&key));
}

bool views_page(struct tasks *tasks, const struct asker *asker, const struct task_message *request,
                struct page *page, struct error *err)
{
    static bool (*const listers[])(const struct task *, int64_t *, struct page *) = {
        [TASK_LIST_OUTPUTS] = list_output,
        [TASK_LIST_FAILURES] = list_failure,
        [TASK_LIST_JOBS] = list_stay,
    };
    int64_t from =
        (int64_t)(key_number(selection_start(&(struct selection){.cursor = request->cursor})) &
                  (uint64_t)(INT64_MAX / 2));
    if (request->verb == TASK_LIST && !*request->name) {
        for (const struct task *task = tasks_from(tasks, from);
             task && !ends_before(page, task->is.id); task = tasks_from(tasks, task->is.id + 1))
            if (task_is_visible(task))
                page_add(page, views_task(task, asker->now_ms));
        return true;
    }
    const struct task *task = tasks_named(tasks, asker->user, request->name, err);
    if (task && request->verb == TASK_LIST)
        page_add(page, views_task(task, asker->now_ms));
    else if (task)
        while (!ends_before(page, from) && listers[request->verb](task, &from, page))
            continue;
    return task != NULL;
}
