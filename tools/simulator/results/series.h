/* series.h: a number of cores over time, in steps that lengthen as the run does.
 *
 * No core-second is lost when steps merge. Series that end at the same time have the same step. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    SERIES_MOST_STEPS = 360
};

/* All zero is empty. */
struct series {
    int64_t step_s;
    int64_t end_s; /* from the start of the run */
    int64_t core_s[SERIES_MOST_STEPS];
};

/* There were so many cores from its present end until `end_s`. */
void series_extend(struct series *series, int64_t end_s, int64_t cores);

int64_t series_total_core_s(const struct series *series);

/* A new array of doubles: the mean over each step. */
GArray *series_means(const struct series *series);
