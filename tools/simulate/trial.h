/* trial.h: one variant, from its files to its results. Trials share nothing that changes. */
#pragma once

#include "tools/simulate/plan.h"
#include "tools/simulate/progress.h"
#include "tools/simulator/results.h"

struct trial;

/* Reads the configuration, so that a fault in any variant's shows before the first one runs.
 * The plan and the progress must outlast it. NULL on failure. */
struct trial *trial_create(const struct plan *plan, const struct variant *variant,
                           struct progress *progress, struct error *err);
void trial_destroy(struct trial *trial);

/* In any thread; and a second time with steering off, if the plan wants that and it would tell
 * anything. The results are the caller's; NULL on failure. */
struct results *trial_run(struct trial *trial, struct error *err);
