#include "classad/table/column.h"

#include "classad/syntax/intern.h"

enum {
    INDEX_BYTES_PER_ROW = 96
};

struct column *column_create(size_t row_count)
{
    struct column *column = g_new(struct column, 1);
    *column = (struct column){.row_count = row_count};
    return column;
}

static void drop_index(struct column *column)
{
    if (!column->index)
        return;
    g_hash_table_unref(column->index->rows_by_string);
    for (size_t i = 0; i < G_N_ELEMENTS(column->index->of_type); i++)
        classad_rows_finish(&column->index->of_type[i]);
    g_clear_pointer(&column->index, g_free);
}

static void drop_parts(struct column *column)
{
    for (size_t i = 0; i < column->part_count; i++)
        classad_rows_finish(&column->parts[i].rows);
    g_clear_pointer(&column->parts, g_free);
    column->part_count = 0;
}

void column_destroy(struct column *column)
{
    if (!column)
        return;
    drop_index(column);
    drop_parts(column);
    g_free(column->values);
    g_free(column);
}

size_t column_bytes(const struct column *column)
{
    size_t array_bytes = column->values ? column->row_count * sizeof *column->values : 0;
    size_t index_bytes = column->index ? column->row_count * INDEX_BYTES_PER_ROW : 0;
    return sizeof *column + array_bytes + index_bytes +
           column->part_count * (sizeof(struct part) + column->row_count / 8);
}

static struct part *part_holding(const struct column *column, size_t row)
{
    struct part *part = column->parts;
    while (!classad_rows_has(&part->rows, row))
        part++;
    return part;
}

struct classad_value column_at(const struct column *column, size_t row)
{
    return column->values ? column->values[row] : part_holding(column, row)->value;
}

struct classad_rows *column_part(struct column *column, struct classad_value value)
{
    size_t count = column->part_count;
    for (size_t i = 0; i < count; i++)
        if (same_value(column->parts[i].value, value))
            return &column->parts[i].rows;
    if (count == COLUMN_PART_LIMIT)
        return NULL;
    if (count % 8 == 0)
        column->parts = g_renew(struct part, column->parts, count + 8);
    column->parts[column->part_count++] = (struct part){.value = value};
    return &column->parts[count].rows;
}

static void spread_out(struct column *column)
{
    column->values = g_new0(struct classad_value, column->row_count);
    for (size_t i = 0; i < column->part_count; i++)
        CLASSAD_ROWS_EACH(row, &column->parts[i].rows)
            column->values[row] = column->parts[i].value;
    drop_parts(column);
}

void column_put(struct column *column, size_t row, struct classad_value value)
{
    struct classad_rows *rows = column->values ? NULL : column_part(column, value);
    if (rows) {
        classad_rows_add(rows, row);
        return;
    }
    if (!column->values)
        spread_out(column);
    column->values[row] = value;
}

static void take_out(struct column *column, size_t row)
{
    struct part *part = part_holding(column, row);
    classad_rows_remove(&part->rows, row);
    if (classad_rows_next(&part->rows, 0) != CLASSAD_NO_ROW)
        return;
    classad_rows_finish(&part->rows);
    *part = column->parts[--column->part_count];
}

void column_replace(struct column *column, size_t row, struct classad_value value)
{
    if (same_value(column_at(column, row), value))
        return;
    drop_index(column);
    if (!column->values)
        take_out(column, row);
    column_put(column, row, value);
}

static void index_row(struct string_index *index, uint32_t row, struct classad_value value)
{
    classad_rows_add(&index->of_type[value.type], row);
    if (value.type != CLASSAD_STRING)
        return;
    GArray *rows = g_hash_table_lookup(index->rows_by_string, value.string);
    if (!rows) {
        rows = g_array_new(false, false, sizeof row);
        g_hash_table_insert(index->rows_by_string, (void *)value.string, rows);
    }
    g_array_append_val(rows, row);
}

const struct string_index *column_index(struct column *column)
{
    if (!column->index) {
        column->index = g_new0(struct string_index, 1);
        column->index->rows_by_string = g_hash_table_new_full(classad_name_hash, classad_name_equal,
                                                              NULL, (GDestroyNotify)g_array_unref);
        for (size_t row = 0; row < column->row_count; row++)
            index_row(column->index, (uint32_t)row, column_at(column, row));
    }
    return column->index;
}
