/* checks.h: the things that `croft check` looks for, a file for each. */
#pragma once

#include "tools/check/readings.h"
#include "tools/simulate/plan.h"

struct inspection {
    const struct readings *readings;
    struct resource_kinds *kinds;
    const GArray *machines; /* struct machine_description; NULL if none were given */
    struct findings *findings;
};

/* Knobs that nothing acts on, and macros that are used but not set. It goes by what has been
 * looked up, so it must come first. */
void check_names(const struct inspection *inspection);

/* Slots that cannot be cut from the machines, or from this host. */
void check_fit(const struct inspection *inspection);

/* Trees that promise more than they have, and groups that are left with nothing. */
void check_groups(const struct inspection *inspection);

/* Where the group's quota is set, or else where it is listed. */
struct origin quota_origin(const struct config *config, const char *group);

/* A pre-job rank that leaves jobs' own ranks no say. */
void check_ranks(const struct inspection *inspection);

/* Simulates the plan, whose configuration has no fault. */
void check_starvation(const struct inspection *inspection, const struct plan *plan);
