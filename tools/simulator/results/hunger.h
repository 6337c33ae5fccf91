/* hunger.h: who starves.
 *
 * A cohort is in drought while its waiting jobs are overdue, having waited five minutes on average,
 * and it holds less than a tenth of its due. It has starved once a drought lasts an hour.
 *
 * A group's due is its quota. A queue or a shape is due an equal part of the quota of each group in
 * which it waits, but only if that group is in drought or has started younger jobs ahead of it:
 * to wait one's turn in a long line is not to starve. Nobody is due more than they ask for, though
 * a feeder asks for everything. Cohorts are looked at once a minute. */
#pragma once

#include "tools/simulator/simulation.h"

enum {
    HUNGER_STARVED_S = 3600
};

enum cohort_kind {
    COHORT_GROUP,
    COHORT_SHAPE, /* by shape_class_of() */
    COHORT_QUEUE,
    COHORT_KIND_COUNT,
};

/* Times are seconds from the start of the run. */
struct drought {
    int64_t from_s;
    int64_t length_s;
    bool starved;
};

struct hunger;

struct hunger *hunger_create(const struct simulated_farm *farm, size_t queue_count);
void hunger_destroy(struct hunger *hunger);

/* With a `change` of 1 the job begins to wait, or to run; with -1 it stops. */
void hunger_count_waiting(struct hunger *hunger, const struct simulated_job *job, int64_t since_s,
                          int change);
void hunger_count_running(struct hunger *hunger, const struct simulated_job *job, int64_t queued_s,
                          int change);

/* Nothing changed between these times. */
void hunger_pass(struct hunger *hunger, int64_t from_s, int64_t to_s);

struct drought hunger_longest_drought(const struct hunger *hunger, enum cohort_kind kind,
                                      size_t index);
