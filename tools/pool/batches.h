/* batches.h: the queue as `croft q` shows it by default, a row for each batch: an owner's jobs
 * with one JobBatchName, or else a cluster. */
#pragma once

#include "classad/ad.h"

#define BATCH_ATTRIBUTES "ClusterId ProcId Owner QDate JobStatus JobBatchName TotalSubmitProcs"

struct batches;

/* If `whole_clusters` will be added, the jobs that are missing from them count as done. */
struct batches *batches_create(bool whole_clusters);
void batches_destroy(struct batches *batches);
DEFINE_OWNED(batches, batches_destroy)

/* Jobs must come in order of id. */
void batches_add(struct batches *batches, const struct classad *job);
void batches_print(const struct batches *batches);
