/* batches.h: the queue as `croft q` shows it by default, a row for each batch: an owner's jobs
 * with one JobBatchName, or else a cluster. */
#pragma once

#include "common/job.h"
#include "tools/table.h"

#define BATCH_ATTRIBUTES "ClusterId ProcId Owner QDate JobStatus JobBatchName TotalSubmitProcs"

struct progress {
    int64_t running, idle, held;
    int64_t total; /* with those that are done */
};

static inline int64_t progress_done(struct progress progress)
{
    return progress.total - progress.running - progress.idle - progress.held;
}

/* Fills the cells DONE, RUN, IDLE, perhaps HOLD, and TOTAL. */
void cells_progress(struct table *table, struct progress progress, bool with_held);

struct batch_row {
    char *owner;
    char *name;
    int64_t submitted_s;
    struct job_id first, last;
    struct progress progress;
    int64_t listed;
    int64_t submitted; /* in its clusters */
};

struct batches;

/* If `whole_clusters` will be added, the jobs that are missing from them count as done. */
struct batches *batches_create(bool whole_clusters);
void batches_destroy(struct batches *batches);
DEFINE_OWNED(batches, batches_destroy)

/* Jobs must come in order of id. */
void batches_add(struct batches *batches, const struct classad *job);
void batches_print(const struct batches *batches);

/* Before the jobs are added once more. Those that no longer come then count as done. */
void batches_count_again(struct batches *batches);

/* struct batch_row, in order of their first job. */
const GPtrArray *batches_rows(const struct batches *batches);
