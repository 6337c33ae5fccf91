/* publishing.c: tasks' outputs into the catalogue, by one change at a time.
 *
 * The ledger says how far that has come only once the catalogue has it, so after a crash some files
 * may be entered again, which changes nothing. No file of another dataset is ever touched. */
#include "negotiator/core/tasks/inside.h"

/* Each change holds up listings of datasets for a moment, so small ones are gathered. */
enum {
    PAUSE_MS = 200
};

/* No peer has such a number. */
static const uint64_t CLIENTS = UINT64_C(1) << 63;

bool publishing_is_behind(const struct task *task)
{
    const struct task_progress *progress = &task->is.progress;
    return task->tasks->catalogue && task_is_visible(task) && progress->next_output > 0 &&
           (progress->published < progress->next_output || task_has_any(task, SHELF_GONE));
}

int64_t publishing_due_ms(const struct tasks *tasks)
{
    bool may_begin = tasks->lists[LIST_UNPUBLISHED].length > 0 && !tasks->publishing.client &&
                     !catalogue_is_merging(tasks->catalogue);
    return may_begin ? tasks->publishing.pause_end_ms : NEVER;
}

enum standing_in_catalogue {
    FILE_UNKNOWN,
    FILE_OURS,
    FILE_ANOTHERS,
};

static enum standing_in_catalogue standing_of(const struct task *task, const char *path)
{
    OWNED(data_file) *known = catalogue_find(task->tasks->catalogue, path);
    if (!known)
        return FILE_UNKNOWN;
    return g_str_equal(known->dataset, task->dataset) ? FILE_OURS : FILE_ANOTHERS;
}

static void add_files(const struct task *task, const struct product *product, GHashTable *seen,
                      GPtrArray *files)
{
    int sharing[STREAM_LIMIT] = {0};
    const struct task_output *outputs = (const struct task_output *)product->outputs->data;
    for (guint i = 0; i < product->outputs->len; i++)
        sharing[outputs[i].stream]++;
    for (guint i = 0; i < product->outputs->len; i++) {
        char *path = g_build_filename(task->is.spec->directory, outputs[i].name, NULL);
        if (!g_hash_table_add(seen, path) || standing_of(task, path) == FILE_ANOTHERS)
            continue;
        struct data_file *file = data_file_create(path);
        g_free(file->dataset);
        file->dataset = g_strdup(task->dataset);
        file->bytes = outputs[i].bytes;
        if (task->is.progress.counts_events && sharing[outputs[i].stream] == 1)
            file->events = product->events;
        g_ptr_array_add(files, file);
    }
}

static struct message import_of(const struct task *task, int64_t *end)
{
    struct import_message import = {data_file_array_create(), g_strdup(TASK_SOURCE), .last = true,
                                    .sitings = siting_array_create()};
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    AUTO_PRODUCT product = {0};
    *end = task->is.progress.published;
    for (guint work = 0; work < DATA_BATCH_LIMIT - OUTPUTS_LIMIT;
         work += 1 + product.outputs->len) {
        if (!products_first(task_shelf(task, SHELF_OUTPUTS), *end, &product)) {
            *end = task->is.progress.next_output;
            break;
        }
        add_files(task, &product, seen, import.files);
        *end = product.number + 1;
    }
    return (struct message){MESSAGE_IMPORT, .import = import};
}

static struct message unlisting_of(const struct task *task, int64_t *end)
{
    *end = 0;
    g_autoptr(GPtrArray) names = names_from(task_shelf(task, SHELF_GONE), end, DATA_BATCH_LIMIT);
    struct unlist_message unlist = {g_ptr_array_new_with_free_func(g_free), g_strdup(""),
                                    g_strdup("")};
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(task->is.spec->directory, names->pdata[i], NULL);
        if (standing_of(task, path) == FILE_OURS)
            g_ptr_array_add(unlist.names, g_steal_pointer(&path));
    }
    return (struct message){MESSAGE_UNLIST, .unlist = unlist};
}

static void take_as_done(struct tasks *tasks)
{
    struct task *task = tasks_find(tasks, tasks->publishing.task);
    tasks->publishing.client = 0;
    if (!task)
        return;
    if (tasks->publishing.unlists)
        names_delete_before(task_shelf(task, SHELF_GONE), tasks->publishing.end);
    else
        task->is.progress.published = tasks->publishing.end;
    task_changed(task);
}

void publishing_work(struct tasks *tasks, int64_t now_ms)
{
    struct task *task =
        publishing_due_ms(tasks) <= now_ms ? tasks_take_first(tasks, LIST_UNPUBLISHED) : NULL;
    if (!task || !publishing_is_behind(task))
        return;
    bool unlists = task_has_any(task, SHELF_GONE);
    AUTO_MESSAGE change = (unlists ? unlisting_of : import_of)(task, &tasks->publishing.end);
    tasks->publishing.task = task->is.id;
    tasks->publishing.unlists = unlists;
    tasks->publishing.pause_end_ms = now_ms + PAUSE_MS;

    /* The catalogue outlasts a core, and may yet answer one that was replaced. */
    tasks->publishing.client = CLIENTS + (uint64_t)now_ms;
    struct error err;
    if ((unlists ? change.unlist.names : change.import.files)->len == 0) {
        take_as_done(tasks);
    } else if (!catalogue_accept(tasks->catalogue, tasks->publishing.client, NULL, &change, &err)) {
        tasks->publishing.client = 0;
        task_halt(task, HALT_EXHAUSTED, err.cause);
    }
}

bool tasks_hear_catalogue(struct tasks *tasks, const struct catalogue_outcome *outcome)
{
    struct error err;
    struct task *task = tasks_find(tasks, tasks->publishing.task);
    if (outcome->client != tasks->publishing.client)
        return outcome->client >= CLIENTS;
    if (catalogue_check(tasks->catalogue, &err))
        take_as_done(tasks);
    else if (task)
        task_halt(task, HALT_EXHAUSTED, err.cause);
    tasks->publishing.client = 0;
    return true;
}
