/* rows.h: tables with a row for each thing under each variant, so that the rows to be compared are
 * neighbours. With one variant, the column that numbers them is left out. */
#pragma once

#include "tools/simulator/results.h"
#include "tools/table.h"

static inline const struct results *variant_at(const GPtrArray *variants, size_t index)
{
    return variants->pdata[index];
}

/* After a blank line. The headings are as table_create() takes them. */
struct table *rows_begin_table(const GPtrArray *variants, const char *first, const char *rest);
void rows_begin(struct table *table, const GPtrArray *variants, size_t variant, const char *name);
