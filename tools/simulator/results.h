/* results.h: what one simulation came to, as plain data that outlives it and its context.
 *
 * Its size does not grow with the length of the run. Times are seconds. */
#pragma once

#include "common/error.h"
#include "common/locality.h"
#include "negotiator/core/idleness.h"

/* Over the jobs that started and, as far as they had got, those still waiting at the end. */
struct waits {
    int64_t count;
    double median_s;
    double p95_s;
    double longest_s;
};

/* The jobs of one group, one shape, or one of a feeder's queues. */
struct cohort {
    char *name;
    int64_t arrived, started, completed, waiting_at_end, misfits, held, dropped, abandoned;
    int64_t evictions; /* each may be followed by another start, which counts as one */
    double core_s;
    double lost_core_s; /* the part of that in stays that were cut short */
    double share;       /* of the farm's slot weight over the whole run, from 0 to 1 */
    double quota_share; /* the same for its quota; NAN where there is none, as for a shape */
    struct waits waits;
    bool starved;          /* results/hunger.h defines this, and droughts */
    double drought_s;      /* the longest */
    double drought_from_s; /* from the start of the run */
};

/* A group's figures, and its series, are those of its own jobs. */
struct group_result {
    struct cohort own;
    int parent;           /* an earlier index; -1 for the root, which comes first */
    double subtree_share; /* with its subgroups' */
    double subtree_quota_share;
    double quota_cores; /* own.quota_share of the farm's cores */
    GArray *cores;      /* a series */
};

struct machine_result {
    char *name;
    char *rack; /* or NULL */
    int64_t cores;
    double busy_share;
};

/* Simulated waits against those of the same jobs in the real pool. */
struct realism {
    struct waits real, simulated; /* `count` is 0 if the workload holds no real waits */
    struct waits errors;          /* the absolute differences, job by job */
};

/* Bytes are read once for each start, and over a long run may be too many for an integer. */
struct level_result {
    int64_t started;
    double share;        /* of the starts that had a level */
    double bytes;        /* of any job, whose nearest copy was this far away */
    double bytes_beyond; /* the same for those further away, which so crossed the tier above */
    GArray *jobs;        /* a series, of running jobs and not of cores */
};

struct skipped_result {
    const char *reason;
    int64_t count;
};

struct task_result {
    char *name;
    char *state;
    const char *unit;
    int64_t units, done, jobs, outputs;
    int64_t ended_s; /* into the run; -1 if it has not ended */
};

struct results {
    char *label;       /* tells this variant from the others; "" if it is the only one */
    char *description; /* the workload and the farm, in a line */
    int64_t start_s;   /* Unix time */
    int64_t duration_s;
    int64_t cores;
    struct cohort all;

    /* These add up to `cores` times `duration_s`. */
    int64_t busy_core_s;
    int64_t idle_core_s[IDLE_CAUSE_COUNT];

    /* A series is an array of doubles: the mean number of cores over each `step_s` of the run, the
     * last perhaps shorter. All have the same length, of at most a few hundred. */
    int64_t step_s;
    GArray *idle_cores[IDLE_CAUSE_COUNT];

    GArray *groups;   /* struct group_result */
    GArray *shapes;   /* struct cohort, by cores and then memory; a few dozen at most */
    GArray *queues;   /* struct cohort; empty unless the workload is a feeder */
    GArray *machines; /* struct machine_result, in the farm's order */
    GArray *skipped;  /* struct skipped_result */
    GArray *tasks;    /* struct task_result; NULL without any */
    struct realism realism;

    GArray *levels;            /* struct level_result by enum locality; empty if no start had one */
    struct results *unsteered; /* of the same run with steering off; NULL if none was made */
};

void results_destroy(struct results *results);

static inline const struct level_result *results_level(const struct results *results,
                                                       enum locality level)
{
    return &g_array_index(results->levels, struct level_result, level);
}

/* For people, "stranded by memory", and for programs, "stranded". */
const char *idle_cause_title(enum idle_cause cause);

/* An array of variants (struct results *) as JSON text, which the caller frees. */
char *results_json(const GPtrArray *variants);

/* Writes one self-contained page on them. */
bool report_write(const char *path, const GPtrArray *variants, struct error *err);
