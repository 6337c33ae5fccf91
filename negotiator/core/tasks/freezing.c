/* freezing.c: keeps peers from changing which files a frozen dataset has, or their sizes and
 * events.
 *
 * Where its files are may change: they can be copied to machines, and lost there. */
#include "negotiator/core/tasks/inside.h"

struct frozen {
    const struct catalogue *catalogue;
    GHashTable *by_dataset;  /* tasks */
    GHashTable *directories; /* so that the files of a large import need not all be looked up */
};

static bool check_dataset(const struct frozen *frozen, const char *dataset, struct error *err)
{
    const struct task *task = g_hash_table_lookup(frozen->by_dataset, dataset);
    return !task ||
           error_set(err, "the dataset %.300s is frozen, until task %" PRId64 " is forgotten",
                     dataset, task->is.id);
}

/* The caller's; NULL if it is unknown, or cannot be in a frozen dataset. */
static struct data_file *find_output(const struct frozen *frozen, const char *name)
{
    g_autofree char *directory = g_path_get_dirname(name);
    return g_hash_table_contains(frozen->directories, directory)
               ? catalogue_find(frozen->catalogue, name)
               : NULL;
}

static bool agrees(const struct data_file *listed, const struct data_file *known)
{
    return listed->bytes == known->bytes &&
           (listed->events == DATA_UNKNOWN || listed->events == known->events) &&
           (!*listed->dataset || g_str_equal(listed->dataset, known->dataset));
}

static bool check_import(const struct frozen *frozen, const GPtrArray *files, struct error *err)
{
    for (guint i = 0; i < files->len; i++) {
        const struct data_file *listed = files->pdata[i];
        OWNED(data_file) *known = find_output(frozen, listed->name);
        if (known && agrees(listed, known))
            continue;
        if (!check_dataset(frozen, listed->dataset, err) ||
            (known && !check_dataset(frozen, known->dataset, err)))
            return error_wrap(err, NOWHERE, "%.300s", listed->name);
    }
    return true;
}

static bool check_removal(const struct frozen *frozen, const struct unlist_message *unlist,
                          struct error *err)
{
    if (*unlist->machine)
        return true;
    for (guint i = 0; i < unlist->names->len; i++) {
        OWNED(data_file) *known = find_output(frozen, unlist->names->pdata[i]);
        if (known && !check_dataset(frozen, known->dataset, err))
            return error_wrap(err, NOWHERE, "%.300s", known->name);
    }
    return check_dataset(frozen, unlist->dataset, err);
}

bool tasks_allow_change(const struct tasks *tasks, const struct message *change, struct error *err)
{
    bool is_import = change->kind == MESSAGE_IMPORT;
    if (!is_import && change->kind != MESSAGE_UNLIST)
        return true;
    if (is_import && g_str_equal(change->import.source, TASK_SOURCE))
        return error_set(err, "the source \"" TASK_SOURCE "\" is the tasks' own");
    g_autoptr(GHashTable) by_dataset = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) directories = g_hash_table_new(g_str_hash, g_str_equal);
    EACH_TASK(task, tasks) {
        if (task->dataset && task_is_frozen(task)) {
            g_hash_table_insert(by_dataset, task->dataset, task);
            g_hash_table_add(directories, task->is.spec->directory);
        }
    }
    struct frozen frozen = {tasks->catalogue, by_dataset, directories};
    return g_hash_table_size(by_dataset) == 0 ||
           (is_import ? check_import(&frozen, change->import.files, err)
                      : check_removal(&frozen, &change->unlist, err));
}
