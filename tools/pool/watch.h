/* watch.h: `croft q --watch`, a progress bar for each batch until all have left the queue. */
#pragma once

#include "tools/command.h"

/* Returns the exit status. `owner` counts as one more operand, unless it is NULL. */
int watch_batches(const struct arguments *arguments, const char *owner, bool whole_clusters);
