#include "tools/pool/batches.h"

#include <inttypes.h>

#include "classad/eval.h"
#include "tools/pool/cells.h"
#include "tools/pool/session.h"

struct batches {
    bool whole_clusters;
    bool any_held;
    int32_t cluster; /* of the last job */
    struct batch_row
        *cluster_row; /* which counts that cluster's finished jobs; NULL if an earlier round has */
    GHashTable *counted; /* the clusters whose size is in a row */
    GPtrArray *rows;     /* in order of their first job */
    GHashTable *by_key;  /* "owner\nname" to a row */
};

static void row_destroy(void *arg)
{
    struct batch_row *row = arg;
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
        .counted = g_hash_table_new(NULL, NULL),
        .by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return batches;
}

void batches_destroy(struct batches *batches)
{
    if (!batches)
        return;
    g_hash_table_unref(batches->counted);
    g_hash_table_unref(batches->by_key);
    g_ptr_array_unref(batches->rows);
    g_free(batches);
}

static struct batch_row *row_of(struct batches *batches, const struct classad *job)
{
    g_autofree char *unnamed = g_strdup_printf("ID: %d", job_id_of(job).cluster);
    g_autofree char *name = g_strdup(classad_string_of(job, "JobBatchName", unnamed));
    g_autofree char *owner = g_strdup(classad_string_of(job, "Owner", "?"));
    g_autofree char *key = g_strconcat(owner, "\n", name, NULL);
    struct batch_row *row = g_hash_table_lookup(batches->by_key, key);
    if (row)
        return row;
    row = g_new(struct batch_row, 1);
    *row = (struct batch_row){
        .owner = g_steal_pointer(&owner),
        .name = g_steal_pointer(&name),
        .submitted_s = classad_integer_of(job, "QDate", 0),
        .first = job_id_of(job),
    };
    g_ptr_array_add(batches->rows, row);
    g_hash_table_insert(batches->by_key, g_steal_pointer(&key), row);
    return row;
}

static void count_submitted(struct batches *batches, struct batch_row *row,
                            const struct classad *job)
{
    int32_t cluster = job_id_of(job).cluster;
    if (cluster != batches->cluster) {
        batches->cluster = cluster;
        batches->cluster_row =
            g_hash_table_add(batches->counted, GINT_TO_POINTER(cluster)) ? row : NULL;
        int64_t submitted = classad_integer_of(job, "TotalSubmitProcs", 0);
        row->submitted += batches->cluster_row ? CLAMP(submitted, 0, INT32_MAX) : 0;
    } else if (batches->cluster_row && row != batches->cluster_row) {
        /* The jobs of a cluster may have different names. */
        struct batch_row *first = batches->cluster_row;
        first->submitted--;
        first->progress.total = MAX(first->progress.total - 1, first->listed);
        row->submitted++;
    }
}

void batches_add(struct batches *batches, const struct classad *job)
{
    struct batch_row *row = row_of(batches, job);
    if (batches->whole_clusters)
        count_submitted(batches, row, job);
    int64_t status = classad_integer_of(job, "JobStatus", 0);
    struct progress *progress = &row->progress;
    row->listed++;
    row->last = job_id_of(job);
    progress->running += status == JOB_RUNNING;
    progress->idle += status == JOB_IDLE;
    progress->held += status == JOB_HELD;
    progress->total = MAX(progress->total, MAX(row->submitted, row->listed));
    batches->any_held |= status == JOB_HELD;
}

void batches_count_again(struct batches *batches)
{
    batches->cluster = 0;
    for (size_t i = 0; i < batches->rows->len; i++) {
        struct batch_row *row = batches->rows->pdata[i];
        row->progress = (struct progress){.total = row->progress.total};
        row->listed = 0;
    }
}

const GPtrArray *batches_rows(const struct batches *batches)
{
    return batches->rows;
}

static void cell_count(struct table *table, int64_t count, enum colour colour)
{
    table_colour(table, count > 0 ? colour : COLOUR_FAINT);
    if (count > 0)
        table_add(table, "%6" PRId64, count);
    else
        table_add(table, "%6s", "_");
}

void cells_progress(struct table *table, struct progress progress, bool with_held)
{
    cell_count(table, progress_done(progress), COLOUR_GREEN);
    cell_count(table, progress.running, COLOUR_CYAN);
    cell_count(table, progress.idle, COLOUR_PLAIN);
    if (with_held)
        cell_count(table, progress.held, COLOUR_RED);
    cell_count(table, progress.total, COLOUR_PLAIN);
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

static void add_row(struct table *table, const struct batch_row *row, bool with_held)
{
    table_add(table, "%s", row->owner);
    table_add(table, "%s", row->name);
    cell_date(table, row->submitted_s);
    cells_progress(table, row->progress, with_held);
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
