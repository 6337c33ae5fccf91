/* opaque.c: an opaque term's column, from one evaluation for each kind of row.
 *
 * stringListMember(Site, "a,b") reads only Site, so 20,000 rows at 40 sites take 40 evaluations. */
#include "classad/table/inside.h"

enum {
    KIND_LIMIT = 1024,
    ROWS_PER_KIND = 4, /* with fewer, finding the kinds costs what it saves */
};

struct grouping {
    struct classad_table *table;
    struct term *term;
    const struct column *cells[REACH_ATTRIBUTES];
    size_t cell_count;
    struct column *result;
};

static struct classad_value value_for_all(const struct grouping *grouping,
                                          const struct classad_rows *rows)
{
    CLASSAD_ROWS_EACH(row, rows)
        if (grouping->table->ads->pdata[row])
            return term_at(grouping->table, grouping->term, row);
    return CLASSAD_UNDEFINED_VALUE;
}

/* `rows` agree in the cells before `next`. False if there are too many results for sets. */
static bool group_rows(const struct grouping *grouping, const struct classad_rows *rows,
                       size_t next)
{
    if (next == grouping->cell_count)
        return column_add_common(grouping->result, value_for_all(grouping, rows), rows, rows);
    const struct column *cell = grouping->cells[next];
    for (const struct part *part = cell->parts; part < cell->parts + cell->part_count; part++) {
        if (!classad_rows_overlap(rows, &part->rows))
            continue;
        AUTO_ROWS alike = {0};
        classad_rows_add_common(&alike, rows, &part->rows);
        if (part->value.type == TYPE_UNKNOWN || !group_rows(grouping, &alike, next + 1))
            return false;
    }
    return true;
}

struct column *opaque_by_kinds(struct classad_table *table, struct term *term)
{
    struct grouping grouping = {table, .term = term};
    size_t kinds = 1;
    for (size_t i = 0; i < term->opaque->input_count; i++) {
        struct column *cell = table_column(table, term_cell(table, term->opaque->inputs[i]));
        kinds *= cell->part_count;
        if (!cell->kept || cell->values ||
            kinds > MIN(KIND_LIMIT, cell->row_count / ROWS_PER_KIND)) {
            column_done(cell);
            return NULL;
        }
        grouping.cells[grouping.cell_count++] = cell;
    }
    if (grouping.cell_count == 0)
        return NULL;
    grouping.result = column_create(table->ads->len);
    if (!group_rows(&grouping, &table->all, 0))
        g_clear_pointer(&grouping.result, column_destroy);
    table->statistics.groupings += grouping.result != NULL;
    return grouping.result;
}
