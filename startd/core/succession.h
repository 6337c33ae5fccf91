/* succession.h: whether a core with other settings can take over a machine's jobs. */
#pragma once

#include "startd/core/startd.h"

/* False if `next` would have to evict a job, or could not learn of the jobs at all. */
bool succession_check(const struct startd *present, const struct startd *next, struct error *err);
