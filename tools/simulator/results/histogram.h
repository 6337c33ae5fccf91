/* histogram.h: quantiles of any number of waits, in a few kilobytes.
 *
 * Waits below 128 s are kept exactly, and so is the longest. Above that, each doubling is cut into
 * 64 bins, so a quantile is within 0.8% of the true one. */
#pragma once

#include "tools/simulator/results.h"

/* All zero is empty. */
struct histogram {
    int64_t *bins;
    size_t bin_count;
    int64_t count;
    int64_t shortest_s, longest_s;
};

void histogram_add(struct histogram *histogram, int64_t wait_s);

/* A quantile is the least wait that so many of them do not exceed. */
struct waits histogram_waits(const struct histogram *histogram);

void histogram_clear(struct histogram *histogram);
