/* reach_log.h: how near to their data jobs have started, hour by hour, for `croft status`.
 *
 * A live pool cannot run its workload again without steering. So beside each start, the log counts
 * what the same job would have achieved in a slot drawn at random. */
#pragma once

#include "negotiator/core/steering.h"
#include "queue/records.h"

struct reach_log;

/* NULL if the store cannot be read. Without a store it counts nothing. */
struct reach_log *reach_log_create(struct records records, const struct farm *farm,
                                   const struct steering *steering, struct error *err);
void reach_log_destroy(struct reach_log *log);

void reach_log_add(struct reach_log *log, const struct classad *job, const struct reach *reach,
                   int64_t now_ms);

/* Must end each step of the core. */
void reach_log_save(struct reach_log *log);

/* An ad for each hour that had such starts, the latest first. */
const GQueue *reach_log_hours(const struct reach_log *log);
