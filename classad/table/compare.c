/* compare.c: a column of many values against a constant, without the operator's work on each row.
 */
#include "classad/table/inside.h"

enum {
    INDEX_ABOVE_PARTS = 8, /* comparing each part with a string costs less than an index */
};

const struct string_index *table_index(struct classad_table *table, struct column *column)
{
    if (column->index || !column->kept ||
        (!column->values && column->part_count <= INDEX_ABOVE_PARTS))
        return column->index;
    table->kept_bytes -= column_bytes(column);
    column_make_index(column);
    table->kept_bytes += column_bytes(column);
    return column->index;
}

/* The result for any string but the one sought, and for a value of any other type, does not depend
 * on which it is. The few rows whose string differs at most in case are then looked at singly. */
struct column *compare_by_index(struct classad_table *table, enum classad_operator op,
                                struct column *strings, struct classad_value sought)
{
    bool applies = op >= OP_EQUAL && op <= OP_IS_NOT && sought.type == CLASSAD_STRING;
    const struct string_index *index = applies ? table_index(table, strings) : NULL;
    if (!index)
        return NULL;
    struct column *column = column_create(strings->row_count);
    struct classad_value differs = classad_boolean(op == OP_NOT_EQUAL || op == OP_IS_NOT);
    for (size_t type = 0; type < G_N_ELEMENTS(index->of_type); type++) {
        struct classad_value any = {.type = (enum classad_type)type};
        column_add_common(column, type == CLASSAD_STRING ? differs : term_apply(op, any, sought),
                          &index->of_type[type], &index->of_type[type]);
    }
    struct row_list alike = string_index_find(index, sought.string);
    if (alike.count == 0)
        return column;
    column_part(column, classad_boolean(!differs.integer)); /* so that adding it moves no part */
    struct classad_rows *others = column_part(column, differs);
    struct classad_rows *equal = column_part(column, classad_boolean(!differs.integer));
    for (size_t i = 0; i < alike.count; i++) {
        size_t row = alike.rows[i];
        if (op >= OP_IS && column_at(strings, row).string != sought.string)
            continue;
        classad_rows_remove(others, row);
        classad_rows_add(equal, row);
    }
    return column;
}

static struct classad_value apply_in_order(enum classad_operator op, struct classad_value value,
                                           struct classad_value bound, bool bound_is_left)
{
    return bound_is_left ? term_apply(op, bound, value) : term_apply(op, value, bound);
}

/* Among integers, a comparison can only tell those below the bound, at it and above it. */
struct column *compare_by_ladder(struct classad_table *table, enum classad_operator op,
                                 struct column *numbers, struct classad_value bound,
                                 bool bound_is_left)
{
    if (op < OP_LESS || op > OP_IS_NOT || bound.type != CLASSAD_INTEGER || !numbers->values ||
        !numbers->kept)
        return NULL;
    if (!numbers->ladder) {
        numbers->ladder = ladder_create(numbers->values, numbers->row_count);
        table->kept_bytes += ladder_bytes(numbers->row_count);
    }
    table->statistics.ladders++;
    const struct classad_rows *sides =
        ladder_split(numbers->ladder, numbers->values, bound.integer);
    struct column *column = column_create(numbers->row_count);
    for (int side = 0; side < IS_NO_INTEGER; side++) {
        struct classad_value like =
            side == IS_UNDEFINED ? CLASSAD_UNDEFINED_VALUE : classad_integer(side);
        column_add_common(column,
                          apply_in_order(op, like, classad_integer(AT_BOUND), bound_is_left),
                          &sides[side], &sides[side]);
    }
    CLASSAD_ROWS_EACH(row, &sides[IS_NO_INTEGER]) {
        table_spend(table, 1);
        column_put(column, row, apply_in_order(op, numbers->values[row], bound, bound_is_left));
    }
    return column;
}
