/* report.h: how an allocation was used. A bundle of either kind fills one in, and closes with it.
 */
#pragma once

#include "common/error.h"

enum task_outcome {
    TASK_FINISHED,
    TASK_FAILED,
    TASK_CUT_OFF,   /* it waits again */
    TASK_SET_ASIDE, /* it waits for its owner */
    TASK_OUTCOME_COUNT,
};

/* Why a task was never started. */
enum task_obstacle {
    TASK_NOT_REACHED,
    TASK_TOO_LARGE,
    TASK_TOO_LONG,
    TASK_OBSTACLE_COUNT,
};

enum bundle_ending {
    BUNDLE_GOES_ON,
    BUNDLE_OUT_OF_WORK,
    BUNDLE_OUT_OF_LAUNCHES,
    BUNDLE_OUT_OF_TIME,
    BUNDLE_SIGNALLED,
    BUNDLE_BROKEN,
};

enum measure {
    MEASURE_NODES,
    MEASURE_CORES,
    MEASURE_GPUS,
    MEASURE_COUNT,
};

struct amounts {
    int64_t of[MEASURE_COUNT];
};

struct report {
    int64_t start_ms; /* all three monotonic */
    int64_t stop_ms;  /* the deadline, or NEVER */
    int64_t end_ms;
    enum bundle_ending ending;
    int64_t nodes;
    struct amounts capacity; /* 0 for what is not counted */
    int64_t outcomes[TASK_OUTCOME_COUNT];
    int64_t waiting[TASK_OBSTACLE_COUNT];
    double used_s[MEASURE_COUNT][TASK_OUTCOME_COUNT];
    GArray *troubles;
};

/* The allocation begins now. */
struct report *report_create(void);
void report_destroy(struct report *report);
DEFINE_OWNED(report, report_destroy)

void report_use(struct report *report, enum task_outcome outcome, struct amounts taken,
                int64_t span_ms);

/* Counts a task, and lists it if it failed or was set aside. */
void report_task(struct report *report, enum task_outcome outcome, const char *task,
                 const char *cause);

void report_print(const struct report *report, bool as_json);
bool report_save(const struct report *report, const char *path, struct error *err);
