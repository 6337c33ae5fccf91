/* nearness.h: the running totals of how near jobs were to their data. */
#pragma once

#include "tools/simulator/results.h"
#include "tools/simulator/results/series.h"
#include "tools/simulator/simulation.h"

/* All zero is empty. */
struct nearness {
    struct level_result totals[LOCALITY_COUNT]; /* but for `jobs` */
    int64_t running[LOCALITY_COUNT];
    struct series series[LOCALITY_COUNT];
};

/* Both pass over a job that has no level. Times are from the start of the run. */
void nearness_start(struct nearness *nearness, const struct simulated_job *job, int64_t now_s);
void nearness_end(struct nearness *nearness, const struct simulated_job *job, int64_t now_s);

/* An array of struct level_result, as struct results has it. */
GArray *nearness_levels(struct nearness *nearness, int64_t duration_s);
