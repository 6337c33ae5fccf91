#include "tools/pool/batches.h"

#include <inttypes.h>

#include "classad/eval.h"
#include "tools/pool/cells.h"
#include "tools/pool/session.h"

struct row {
    char *owner;
    char *name;
    int64_t submitted_s;
    struct job_id first, last;
    int64_t running, idle, held, listed;
    int64_t total; /* that were submitted in its clusters */
};

struct batches {
    bool whole_clusters;
    bool any_held;
    int32_t cluster;         /* of the last job */
    struct row *cluster_row; /* which counts that cluster's finished jobs */
    GPtrArray *rows;         /* in order of their first job */
    GHashTable *by_key;      /* "owner\nname" to a row */
};

static void row_destroy(void *arg)
{
    struct row *row = arg;
    g_free(row->owner);
    g_free(row->name);
    g_free(row);
}

struct batches *batches_create(bool whole_clusters)
{
    struct batches *batches = g_new(struct batches, 1);
    *batches = (struct batches){
        .whole_clusters = whole_clusters,
        .rows = g_ptr_array_new_with_free_func(row_destroy),
        .by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return batches;
}

void batches_destroy(struct batches *batches)
{
    if (!batches)
        return;
    g_hash_table_unref(batches->by_key);
    g_ptr_array_unref(batches->rows);
    g_free(batches);
}

static struct row *row_of(struct batches *batches, const struct classad *job)
{
    g_autofree char *unnamed = g_strdup_printf("ID: %d", job_id_of(job).cluster);
    g_autofree char *name = g_strdup(classad_string_of(job, "JobBatchName", unnamed));
    g_autofree char *owner = g_strdup(classad_string_of(job, "Owner", "?"));
    g_autofree char *key = g_strconcat(owner, "\n", name, NULL);
    struct row *row = g_hash_table_lookup(batches->by_key, key);
    if (row)
        return row;
    row = g_new(struct row, 1);
    *row = (struct row){
        .owner = g_steal_pointer(&owner),
        .name = g_steal_pointer(&name),
        .submitted_s = classad_integer_of(job, "QDate", 0),
        .first = job_id_of(job),
    };
    g_ptr_array_add(batches->rows, row);
    g_hash_table_insert(batches->by_key, g_steal_pointer(&key), row);
    return row;
}

void batches_add(struct batches *batches, const struct classad *job)
{
    struct row *row = row_of(batches, job);
    struct job_id id = job_id_of(job);
    if (id.cluster != batches->cluster) {
        batches->cluster = id.cluster;
        batches->cluster_row = row;
        int64_t submitted = classad_integer_of(job, "TotalSubmitProcs", 0);
        row->total += batches->whole_clusters ? CLAMP(submitted, 0, INT32_MAX) : 0;
    } else if (batches->whole_clusters && row != batches->cluster_row) {
        batches->cluster_row->total--; /* The jobs of a cluster may have different names. */
        row->total++;
    }
    int64_t status = classad_integer_of(job, "JobStatus", 0);
    row->running += status == JOB_RUNNING;
    row->idle += status == JOB_IDLE;
    row->held += status == JOB_HELD;
    row->listed++;
    row->last = id;
    batches->any_held |= status == JOB_HELD;
}

static void cell_count(struct table *table, int64_t count)
{
    if (count > 0)
        table_add(table, "%6" PRId64, count);
    else
        table_add(table, "%6s", "_");
}

static void cell_id_range(struct table *table, struct job_id first, struct job_id last)
{
    if (first.cluster != last.cluster)
        table_add(table, "%d.%d ... %d.%d", first.cluster, first.proc, last.cluster, last.proc);
    else if (first.proc != last.proc)
        table_add(table, "%d.%d-%d", first.cluster, first.proc, last.proc);
    else
        table_add(table, "%d.%d", first.cluster, first.proc);
}

static void add_row(struct table *table, const struct row *row, bool with_held)
{
    int64_t total = MAX(row->total, row->listed);
    table_add(table, "%s", row->owner);
    table_add(table, "%s", row->name);
    cell_date(table, row->submitted_s);
    cell_count(table, total - row->running - row->idle - row->held);
    cell_count(table, row->running);
    cell_count(table, row->idle);
    if (with_held)
        cell_count(table, row->held);
    cell_count(table, total);
    cell_id_range(table, row->first, row->last);
}

void batches_print(const struct batches *batches)
{
    g_autofree char *headings =
        g_strdup_printf("OWNER BATCH_NAME >SUBMITTED >DONE >RUN >IDLE%s >TOTAL JOB_IDS",
                        batches->any_held ? " >HOLD" : "");
    OWNED(table) *table = table_create(headings, " ");
    for (size_t i = 0; i < batches->rows->len; i++)
        add_row(table, batches->rows->pdata[i], batches->any_held);
    table_flush(table);
}
