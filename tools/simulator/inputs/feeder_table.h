/* feeder_table.h: the rows of a feeder's table, as docs/workloads.md describes them. */
#pragma once

#include "classad/ad.h"
#include "common/error.h"

enum {
    FEEDER_MAX_ROWS = 10000,
    FEEDER_MAX_IDLE = 1000000, /* over all rows */
    FEEDER_MAX_CORES = 1000000,
    FEEDER_MAX_CHOICES = 1000, /* of core counts in a row */
};

/* Seconds from the start of the run; the end is not included, and may be NEVER. */
struct window {
    int64_t from_s;
    int64_t to_s;
};

struct feeder_row {
    char *queue;
    int64_t idle_jobs;
    int64_t mean_run_s;
    int64_t splay_s;
    GPtrArray *choices; /* ads to draw from with equal chance; those of one core count are one */
    GArray *windows;    /* struct window, in order, not overlapping, and at least one */
};

/* At least one struct feeder_row, in an array that owns their parts. NULL on failure. */
GArray *feeder_table_read(struct classad_context *context, const char *path, struct error *err);
