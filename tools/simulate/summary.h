/* summary.h: results as tables on stdout. */
#pragma once

#include "tools/simulator/results.h"

/* Of one variant (struct results *) in full, or of several side by side. */
void summary_print(const GPtrArray *variants);
