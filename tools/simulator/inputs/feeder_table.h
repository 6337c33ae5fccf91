/* feeder_table.h: the rows of a feeder's table, as docs/workloads.md describes them. */
#pragma once

#include "classad/ad.h"
#include "common/error.h"
#include "common/locality.h"
#include "tools/simulator/dataset.h"

enum {
    FEEDER_MAX_ROWS = 10000,
    FEEDER_MAX_IDLE = 1000000, /* over all rows */
    FEEDER_MAX_CORES = 1000000,
    FEEDER_MAX_CHOICES = 1000,    /* of core counts in a row */
    FEEDER_MAX_COPIES = 10000000, /* of files, over all datasets */
};

/* Seconds from the start of the run; the end is not included, and may be NEVER. */
struct window {
    int64_t from_s;
    int64_t to_s;
};

/* What a row's jobs read. Without files the rest means nothing. */
struct feeder_files {
    int64_t per_job;
    struct dataset dataset; /* rows that give it the same name agree on the rest */
    double popularity;
    double slowdown[LOCALITY_COUNT];
};

struct feeder_row {
    char *queue;
    int64_t idle_jobs;
    int64_t mean_run_s;
    int64_t splay_s;
    GPtrArray *choices; /* ads to draw from with equal chance; those of one core count are one */
    GArray *windows;    /* struct window, in order, not overlapping, and at least one */
    struct feeder_files files;
};

/* At least one struct feeder_row, in an array that owns their parts. NULL on failure. */
GArray *feeder_table_read(struct classad_context *context, const char *path, struct error *err);
