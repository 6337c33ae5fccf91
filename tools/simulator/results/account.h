/* account.h: the running totals of one cohort. */
#pragma once

#include "tools/simulator/results/histogram.h"
#include "tools/simulator/results/hunger.h"

/* All zero is empty. */
struct account {
    struct cohort counts; /* only its counts and core times */
    double weight_s;
    struct histogram waits;
};

void account_start(struct account *account, const struct simulated_job *job);
void account_settle(struct account *account, const struct simulated_job *job, enum job_fate fate,
                    int64_t now_ms);

/* The cohort takes `name`, and has no quota. `farm_weight_s` is what a share of 1 would be. */
struct cohort account_cohort(const struct account *account, char *name, double farm_weight_s,
                             struct drought drought);

void account_clear(struct account *account);

/* Whether the job was on a machine when it met that fate. */
static inline bool fate_ends_stay(enum job_fate fate)
{
    return fate != FATE_MISFIT && fate != FATE_DROPPED && fate != FATE_WAITING;
}

/* Of the stay that ends now. */
static inline int64_t stay_core_s(const struct simulated_job *job, int64_t now_ms)
{
    return simulated_cores(job) * whole_seconds(now_ms - job->started_ms);
}
