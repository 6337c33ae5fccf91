/* source.h: what every kind of workload is made with. */
#pragma once

#include "tools/simulator/workload.h"

/* The end of the year 9999. Later dates are damage, and would overflow as milliseconds. */
#define SOURCE_LATEST_S INT64_C(253402300799)

void source_init(struct workload *workload, const struct workload_methods *methods);
void source_finish(struct workload *workload);

/* Counts a record that gives no job. */
void source_skip(struct workload *workload, const char *reason);

/* Says that the file gives no job at all, and why not. Returns false. */
bool source_fail_empty(const struct workload *workload, const char *path, struct error *err);

/* An idle job of one core that any machine suits. `group` may be NULL. */
struct classad *source_plain_job(struct classad_context *context, const char *user,
                                 const char *group);

/* A job that differs from `template` only in its QDate. */
struct classad *source_job_on(struct classad *template, int64_t queued_s);
