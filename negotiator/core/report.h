/* report.h: the debts, and the slots on which they could be paid, as croft-defrag is told them. */
#pragma once

#include "negotiator/core/debts.h"

/* `debts` are the most deserving first. Of a large farm only a part is described, which
 * begins at `*next_row`, which moves on. The caller owns the result. */
struct needs report_needs(struct farm *farm, struct classes *classes, const GPtrArray *debts,
                          size_t *next_row, int64_t now_ms);
