/* errands.h: the jobs that come after a task's outputs are made. */
#pragma once

#include "startd/pilot/order.h"

/* Tells the site's hook of new outputs. */
bool errand_register(const struct order *order, struct error *err);

/* Deletes all that lost jobs and merges left in the output directory, and has the site's hook
 * freeze the dataset. */
bool errand_close(const struct order *order, struct error *err);
