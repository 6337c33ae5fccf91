/* ladder.h: an index for comparing a column of many integers with any bound.
 *
 * Its rungs are quantiles of the values, and each has the set of rows below it. So only the rows
 * between two rungs need be looked at singly. It is mended as values change; if they drift away
 * from the rungs, it is slower and no less right. */
#pragma once

#include "classad/rows.h"
#include "classad/value.h"

struct ladder;

struct ladder *ladder_create(const struct classad_value *values, size_t row_count);
void ladder_destroy(struct ladder *ladder);
size_t ladder_bytes(size_t row_count);

void ladder_replace(struct ladder *ladder, size_t row, struct classad_value value);

enum ladder_side {
    BELOW_BOUND,
    AT_BOUND,
    ABOVE_BOUND,
    IS_UNDEFINED,
    IS_NO_INTEGER, /* nor undefined */
    LADDER_SIDE_COUNT,
};

/* The rows on each side, until the next call. `values` are those that the ladder knows of. */
const struct classad_rows *ladder_split(struct ladder *ladder, const struct classad_value *values,
                                        int64_t bound);
