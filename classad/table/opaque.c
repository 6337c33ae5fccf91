/* opaque.c: an opaque term's column, from one evaluation for each kind of row.
 *
 * stringListMember(Site, "a,b") reads only Site, so 20,000 rows at 40 sites take 40 evaluations. */
#include "classad/table/inside.h"

enum {
    KIND_LIMIT = 1024,
    ROWS_PER_KIND = 4, /* with fewer, finding the kinds costs what it saves */
};

struct sorting {
    struct classad_table *table;
    struct term *term;
    const struct column *cells[REACH_ATTRIBUTES];
    size_t cell_count;
    struct column *result;
};

static struct classad_value value_for_all(const struct sorting *sorting,
                                          const struct classad_rows *rows)
{
    CLASSAD_ROWS_EACH(row, rows)
        if (sorting->table->ads->pdata[row])
            return term_at(sorting->table, sorting->term, row);
    return CLASSAD_UNDEFINED_VALUE;
}

/* `rows` agree in the cells before `next`. False if there are too many results for sets. */
static bool sort_out(const struct sorting *sorting, const struct classad_rows *rows, size_t next)
{
    if (next == sorting->cell_count)
        return column_add_common(sorting->result, value_for_all(sorting, rows), rows, rows);
    const struct column *cell = sorting->cells[next];
    for (const struct part *part = cell->parts; part < cell->parts + cell->part_count; part++) {
        if (!classad_rows_overlap(rows, &part->rows))
            continue;
        AUTO_ROWS alike = {0};
        classad_rows_add_common(&alike, rows, &part->rows);
        if (part->value.type == TYPE_UNKNOWN || !sort_out(sorting, &alike, next + 1))
            return false;
    }
    return true;
}

struct column *opaque_by_kinds(struct classad_table *table, struct term *term)
{
    struct sorting sorting = {table, .term = term};
    size_t kinds = 1;
    for (size_t i = 0; i < term->opaque->input_count; i++) {
        struct column *cell = table_column(table, term_cell(table, term->opaque->inputs[i]));
        kinds *= cell->part_count;
        if (!cell->kept || cell->values ||
            kinds > MIN(KIND_LIMIT, cell->row_count / ROWS_PER_KIND)) {
            column_done(cell);
            return NULL;
        }
        sorting.cells[sorting.cell_count++] = cell;
    }
    if (sorting.cell_count == 0)
        return NULL;
    sorting.result = column_create(table->ads->len);
    if (!sort_out(&sorting, &table->all, 0))
        g_clear_pointer(&sorting.result, column_destroy);
    table->statistics.sortings += sorting.result != NULL;
    return sorting.result;
}
