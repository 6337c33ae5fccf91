/* job_index.h: jobs in order of id, at about nine bytes each.
 *
 * A tree has a node for each run of 64 procs of a cluster, which lists only those that are there:
 *
 *     12.63 to 12.126     present 0...01101     jobs  12.63  12.65  12.66 */
#pragma once

#include <glib.h>

#include "common/job.h"

struct job;

struct job_index {
    GTree *runs;
    size_t count;
};

void job_index_init(struct job_index *index);

/* Hands the jobs that are left to `destroy`. */
void job_index_finish(struct job_index *index, void (*destroy)(struct job *job));

/* `id` must be absent for the first, and present for the second. */
void job_index_add(struct job_index *index, struct job_id id, struct job *job);
void job_index_remove(struct job_index *index, struct job_id id);

/* NULL if there is no such job, or none from that id on. */
struct job *job_index_find(const struct job_index *index, struct job_id id);
struct job *job_index_first_from(const struct job_index *index, struct job_id id);
struct job *job_index_after(const struct job_index *index, struct job_id id);
