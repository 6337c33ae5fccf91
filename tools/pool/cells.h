/* cells.h: how the tables show times, and the parts of a job. Each call fills one cell. */
#pragma once

#include "classad/ad.h"
#include "tools/table.h"

/* What the functions below read. */
#define JOB_CELL_ATTRIBUTES                                                                        \
    "ClusterId ProcId Owner QDate JobStatus RemoteWallClockTime JobCurrentStartDate ServerTime "   \
    "Cmd Args Arguments JobDescription"

void cell_date(struct table *table, int64_t at_s);       /* 12/25 15:57, or nothing for 0 */
void cell_duration(struct table *table, int64_t span_s); /* 0+00:00:14 */
void cell_string(struct table *table, const struct classad *ad, const char *name);
void cell_integer(struct table *table, const struct classad *ad, const char *name);

void cell_job_id(struct table *table, const struct classad *job);
void cell_job_status(struct table *table, const struct classad *job);
void cell_job_run_time(struct table *table, const struct classad *job);
void cell_job_command(struct table *table, const struct classad *job);
