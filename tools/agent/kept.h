/* kept.h: the files that an evicted job left for its next run, in a directory for each job. */
#pragma once

#include "common/job.h"
#include "common/transfer/line.h"

/* The caller frees it. NULL if nothing is kept. */
char *kept_find(const char *root, struct job_id job);

/* An empty directory, which kept_adopt() puts in place of what is kept. NULL on failure. */
char *kept_begin(const char *root, struct job_id job, struct fault *fault);
bool kept_adopt(const char *root, struct job_id job, struct fault *fault);

void kept_drop(const char *root, struct job_id job);

/* Of struct job_id, which the caller owns. */
GArray *kept_jobs(const char *root);
