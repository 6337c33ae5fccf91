#include "classad/table/column.h"

#include "classad/syntax/intern.h"

enum {
    INDEX_BYTES_PER_ROW = 80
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
    classad_registry_finish(&column->index->by_string);
    g_free(column->index->buckets);
    g_free(column->index->rows);
    g_free(column->index->values);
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
    ladder_destroy(column->ladder);
    drop_parts(column);
    g_free(column->values);
    g_free(column);
}

size_t column_bytes(const struct column *column)
{
    size_t array_bytes = column->values ? column->row_count * sizeof *column->values : 0;
    size_t index_bytes = column->index ? column->row_count * INDEX_BYTES_PER_ROW : 0;
    index_bytes += column->ladder ? ladder_bytes(column->row_count) : 0;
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
    const struct classad_value *values = column_array(column);
    return values ? values[row] : part_holding(column, row)->value;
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

bool column_add_common(struct column *column, struct classad_value value,
                       const struct classad_rows *a, const struct classad_rows *b)
{
    if (!classad_rows_overlap(a, b))
        return true;
    struct classad_rows *rows = column_part(column, value);
    if (rows)
        classad_rows_add_common(rows, a, b);
    return rows != NULL;
}

static struct classad_value *array_of_parts(const struct column *column)
{
    struct classad_value *values = g_new0(struct classad_value, column->row_count);
    for (size_t i = 0; i < column->part_count; i++)
        CLASSAD_ROWS_EACH(row, &column->parts[i].rows)
            values[row] = column->parts[i].value;
    return values;
}

static void spread_out(struct column *column)
{
    column->values = array_of_parts(column);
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
    if (column->ladder)
        ladder_replace(column->ladder, row, value);
    if (!column->values)
        take_out(column, row);
    column_put(column, row, value);
}

struct bucket {
    const struct classad_string *string;
    uint32_t start; /* in the index's `rows` */
    uint32_t count;
};

static bool is_for_string(const void *bucket, const void *string)
{
    return classad_string_same_folded(((const struct bucket *)bucket)->string, string);
}

static struct bucket *find_bucket(const struct string_index *index,
                                  const struct classad_string *string)
{
    return classad_registry_find(&index->by_string, string->folded_hash, is_for_string, string);
}

static struct bucket *bucket_for(struct string_index *index, const struct classad_string *string)
{
    struct bucket *bucket = find_bucket(index, string);
    if (!bucket) {
        bucket = &index->buckets[index->by_string.count];
        *bucket = (struct bucket){.string = string};
        classad_registry_add(&index->by_string, string->folded_hash, bucket);
    }
    return bucket;
}

/* A counting sort. */
void column_make_index(struct column *column)
{
    struct string_index *index = column->index = g_new0(struct string_index, 1);
    index->values = column->values ? NULL : array_of_parts(column);
    index->buckets = g_new(struct bucket, column->values ? column->row_count : column->part_count);
    index->rows = g_new(uint32_t, column->row_count);
    g_autofree struct bucket **by_row = g_new(struct bucket *, column->row_count);
    for (size_t row = 0; row < column->row_count; row++) {
        struct classad_value value = column_at(column, row);
        classad_rows_add(&index->of_type[value.type], row);
        by_row[row] = value.type == CLASSAD_STRING ? bucket_for(index, value.string) : NULL;
        if (by_row[row])
            by_row[row]->count++;
    }
    for (uint32_t i = 0, end = 0; i < index->by_string.count; i++)
        index->buckets[i].start = end += index->buckets[i].count;
    for (size_t row = column->row_count; row-- > 0;)
        if (by_row[row])
            index->rows[--by_row[row]->start] = (uint32_t)row;
    index->has_unknown = classad_rows_any(&index->of_type[TYPE_UNKNOWN]);
}

struct row_list string_index_find(const struct string_index *index,
                                  const struct classad_string *string)
{
    const struct bucket *bucket = find_bucket(index, string);
    return bucket ? (struct row_list){index->rows + bucket->start, bucket->count}
                  : (struct row_list){0};
}
