/* trace.h: a CSV file with a row for each stay of a job on a machine. */
#pragma once

#include "common/job.h"
#include "common/locality.h"
#include "common/resources.h"

struct stay {
    struct job_id job;
    const char *machine;
    const char *slot;
    const char *owner;
    const struct resources *portion;
    int64_t start_s;
    int64_t end_s;             /* ignored while it is running */
    const char *outcome;       /* "running", "completed", "evicted" or "held" */
    const struct reach *reach; /* NULL if it has no level */
};

struct trace;

struct trace *trace_create(const char *path, struct error *err);
void trace_add(struct trace *trace, const struct stay *stay);

/* Reports whether all of it was written. */
bool trace_flush(struct trace *trace, struct error *err);
void trace_destroy(struct trace *trace);
DEFINE_OWNED(trace, trace_destroy)
