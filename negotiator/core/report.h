/* report.h: the debts, and the slots on which they could be paid, as croft-defrag is told them. */
#pragma once

#include "negotiator/core/debts.h"

/* `debts` are the most deserving first. Where the farm is too large to describe, the part that is
 * begins at `*next_row`, which moves on. The caller owns the result. */
struct needs report_needs(const struct farm *farm, struct classes *classes, const GPtrArray *debts,
                          size_t *next_row, int64_t now_ms);
