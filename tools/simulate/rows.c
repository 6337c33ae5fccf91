#include "tools/simulate/rows.h"

#include <stdio.h>

struct table *rows_begin_table(const GPtrArray *variants, const char *first, const char *rest)
{
    g_autofree char *headings =
        g_strconcat(first, variants->len > 1 ? " >VARIANT " : " ", rest, NULL);
    putchar('\n');
    return table_create(headings, "  ");
}

void rows_begin(struct table *table, const GPtrArray *variants, size_t variant, const char *name)
{
    table_add(table, "%s", name);
    if (variants->len > 1)
        table_add(table, "%zu", variant + 1);
}
