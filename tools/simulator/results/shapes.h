/* shapes.h: sorts jobs of any size into a few dozen classes.
 *
 * Cores go by powers of two (1, 2, 3-4, ... 33-64, more), and so does memory per core (up to 1 GB,
 * 2, 4, 8, more). A class is named for the requests that it really held. */
#pragma once

#include "tools/simulator/simulation.h"

enum {
    SHAPE_CORE_CLASSES = 8,
    SHAPE_MEMORY_CLASSES = 5,
    SHAPE_CLASS_COUNT = SHAPE_CORE_CLASSES * SHAPE_MEMORY_CLASSES,
};

/* In the order of cores and then memory. */
int shape_class_of(const struct simulated_job *job);

/* All zero is empty. */
struct shape_range {
    int64_t fewest_cpus, most_cpus;
    int64_t least_mib, most_mib;
    bool seen;
};

void shape_range_include(struct shape_range *range, const struct simulated_job *job);

/* Such as "8 cores, 16 GB" or "3-4 cores, 500 MB-4 GB". The caller frees it. */
char *shape_range_name(const struct shape_range *range);
