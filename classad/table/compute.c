/* compute.c: a term's column.
 *
 * A column that came from its children's by set operations is cheap to make again, so it is
 * thrown away, and a job with a rank of its own leaves no column behind. One that took a pass over
 * the rows, or that answers a whole query, is kept once it has been asked for twice, and from then
 * on is mended at the rows that change. */
#include "classad/table/inside.h"

enum {
    PAIR_LIMIT = 512,         /* pairs of parts; more cost as much as a pass over the rows */
    INDEX_ABOVE_PARTS = 8,    /* comparing each part with a string costs less than an index */
    ROWS_PER_STEP = 512,      /* of an operation on two sets */
    ROWS_PER_EVALUATION = 16, /* a column costs about one evaluation for this many rows */
};

void column_done(struct column *column)
{
    if (column && !column->kept)
        column_destroy(column);
}

static struct column *column_of(struct classad_table *table, struct term *term, bool is_whole);

static struct column *discard(struct column *column)
{
    column_destroy(column);
    return NULL;
}

/* False if the column has no room for another value. */
static bool add_common(struct column *column, struct classad_value value,
                       const struct classad_rows *a, const struct classad_rows *b)
{
    if (!classad_rows_overlap(a, b))
        return true;
    struct classad_rows *rows = column_part(column, value);
    if (rows)
        classad_rows_add_common(rows, a, b);
    return rows != NULL;
}

/* Each of the three ways by sets returns NULL where it does not apply. */

static struct column *apply_by_parts(enum classad_operator op, const struct column *left,
                                     const struct column *right)
{
    if (left->values || right->values || left->part_count * right->part_count > PAIR_LIMIT)
        return NULL;
    struct column *column = column_create(left->row_count);
    for (const struct part *a = left->parts; a < left->parts + left->part_count; a++)
        for (const struct part *b = right->parts; b < right->parts + right->part_count; b++)
            if (!add_common(column, term_apply(op, a->value, b->value), &a->rows, &b->rows))
                return discard(column);
    return column;
}

static struct column *choose_by_parts(const struct term *term, struct column *const *children)
{
    for (size_t i = 0; i < term->child_count; i++)
        if (children[i]->values)
            return NULL;
    const struct column *first = children[0];
    struct column *column = column_create(first->row_count);
    for (const struct part *a = first->parts; a < first->parts + first->part_count; a++) {
        struct part unchosen = *a;
        size_t choice = term_choice(term->kind, &unchosen.value);
        const struct part *parts = choice ? children[choice]->parts : &unchosen;
        for (size_t i = 0; i < (choice ? children[choice]->part_count : 1); i++)
            if (!add_common(column, parts[i].value, &a->rows, &parts[i].rows))
                return discard(column);
    }
    return column;
}

/* The result for any string but the one sought, and for a value of any other type, does not depend
 * on which it is. The few rows whose string differs at most in case are then looked at singly. */
static struct column *compare_by_index(struct classad_table *table, enum classad_operator op,
                                       struct column *strings, struct classad_value sought)
{
    if (op < OP_EQUAL || op > OP_IS_NOT || sought.type != CLASSAD_STRING || !strings->kept ||
        (!strings->values && strings->part_count <= INDEX_ABOVE_PARTS))
        return NULL;
    table->kept_bytes -= column_bytes(strings);
    const struct string_index *index = column_index(strings);
    table->kept_bytes += column_bytes(strings);

    struct column *column = column_create(strings->row_count);
    struct classad_value differs = classad_boolean(op == OP_NOT_EQUAL || op == OP_IS_NOT);
    for (size_t type = 0; type < G_N_ELEMENTS(index->of_type); type++) {
        struct classad_value any = {.type = (enum classad_type)type};
        add_common(column, type == CLASSAD_STRING ? differs : term_apply(op, any, sought),
                   &index->of_type[type], &index->of_type[type]);
    }
    const GArray *alike = g_hash_table_lookup(index->rows_by_string, sought.string);
    if (!alike)
        return column;
    column_part(column, classad_boolean(!differs.integer)); /* so that adding it moves no part */
    struct classad_rows *others = column_part(column, differs);
    struct classad_rows *equal = column_part(column, classad_boolean(!differs.integer));
    for (size_t i = 0; i < alike->len; i++) {
        size_t row = g_array_index(alike, uint32_t, i);
        if (op >= OP_IS && column_at(strings, row).string != sought.string)
            continue;
        classad_rows_remove(others, row);
        classad_rows_add(equal, row);
    }
    return column;
}

static struct column *combine_by_sets(struct classad_table *table, const struct term *term,
                                      struct column *const *children)
{
    if (term->kind == TERM_CONDITIONAL || term->kind == TERM_BY_FORM)
        return choose_by_parts(term, children);
    for (size_t i = 0; term->kind == TERM_BINARY && i < 2; i++) {
        const struct term *sought = term->children[1 - i];
        struct column *column =
            sought->kind == TERM_CONSTANT
                ? compare_by_index(table, term->op, children[i], sought->constant)
                : NULL;
        if (column)
            return column;
    }
    return apply_by_parts(term->op, children[0], children[1]);
}

static struct classad_value combine_at(const struct term *term, struct column *const *children,
                                       size_t row)
{
    struct classad_value first = column_at(children[0], row);
    if (term->kind == TERM_UNARY || term->kind == TERM_BINARY)
        return term_apply(term->op, first, column_at(children[1], row));
    size_t choice = term_choice(term->kind, &first);
    return choice ? column_at(children[choice], row) : first;
}

/* A constant's column borrows the table's set of all rows, and so lives on the stack. */
struct uniform {
    struct column column;
    struct part part;
};

static struct column *uniform_column(struct uniform *uniform, const struct classad_table *table,
                                     struct classad_value value)
{
    uniform->part = (struct part){value, table->all};
    uniform->column = (struct column){
        .row_count = table->ads->len, .parts = &uniform->part, .part_count = 1, .kept = true};
    return &uniform->column;
}

static struct column *unknown_column(const struct classad_table *table)
{
    struct column *column = column_create(table->ads->len);
    add_common(column, UNKNOWN_VALUE, &table->all, &table->all);
    return column;
}

static struct column *combine(struct classad_table *table, const struct term *term,
                              bool *took_a_pass)
{
    size_t count = MAX(term->child_count, 2); /* a unary operator gets an operand to ignore */
    struct column **children = g_newa(struct column *, count);
    struct uniform *uniforms = g_newa(struct uniform, count);
    for (size_t i = 0; i < count; i++) {
        if (i >= term->child_count)
            children[i] = uniform_column(&uniforms[i], table, CLASSAD_ERROR_VALUE);
        else if (term->children[i]->kind == TERM_CONSTANT)
            children[i] = uniform_column(&uniforms[i], table, term->children[i]->constant);
        else
            children[i] = column_of(table, term->children[i], false);
    }
    struct column *column =
        table_spend(table, 1) ? combine_by_sets(table, term, children) : unknown_column(table);
    *took_a_pass = !column;
    size_t pairs = MIN(children[0]->part_count * children[1]->part_count, PAIR_LIMIT);
    table_spend(table, column ? pairs * (1 + table->ads->len / ROWS_PER_STEP) : table->ads->len);
    if (!column) {
        column = column_create(table->ads->len);
        for (size_t row = 0; row < column->row_count; row++)
            column_put(column, row, combine_at(term, children, row));
    }
    for (size_t i = 0; i < count; i++)
        column_done(children[i]);
    return column;
}

static struct column *read_rows(struct classad_table *table, struct term *term)
{
    struct column *column = column_create(table->ads->len);
    for (size_t row = 0; row < column->row_count; row++)
        column_put(column, row, table_keep(table, term_at(table, term, row)));
    return column;
}

/* How many changes a kept column has yet to take in: none if they left alone all that it reads. */
static uint64_t backlog(const struct classad_table *table, const struct term *term)
{
    for (uint64_t bits = term->reads; bits; bits &= bits - 1)
        if (table->bit_changed_at[__builtin_ctzll(bits)] > term->current_at)
            return table->change_count - term->current_at;
    return 0;
}

static bool mend(struct classad_table *table, struct term *term)
{
    uint64_t behind = backlog(table, term);
    if (behind > MIN(table->ads->len, CHANGE_RING))
        return false;
    size_t mended_row = CLASSAD_NO_ROW; /* changes to one row tend to come together */
    for (uint64_t i = table->change_count - behind; i < table->change_count; i++) {
        struct change change = table->changes[i % CHANGE_RING];
        if (!(change.bits & term->reads) || change.row == mended_row)
            continue;
        column_replace(term->column, change.row,
                       table_keep(table, term_at(table, term, change.row)));
        mended_row = change.row;
    }
    return true;
}

static void keep(struct classad_table *table, struct term *term, struct column *column)
{
    term->column = column;
    term->current_at = table->change_count;
    column->kept = true;
    table->kept_bytes += column_bytes(column);
}

static struct column *column_of(struct classad_table *table, struct term *term, bool is_whole)
{
    if (!table_spend(table, 1))
        return unknown_column(table);
    if (term->column) {
        table->kept_bytes -= column_bytes(term->column);
        if (mend(table, term)) {
            keep(table, term, term->column);
            return term->column;
        }
        g_clear_pointer(&term->column, column_destroy);
    }
    bool took_a_pass = true;
    struct column *column =
        term->child_count ? combine(table, term, &took_a_pass) : read_rows(table, term);
    if (term->child_count == 0 || (term->asked_before && (took_a_pass || is_whole)))
        keep(table, term, column);
    term->asked_before = true;
    return column;
}

struct column *table_column(struct classad_table *table, struct term *term)
{
    return column_of(table, term, true);
}

size_t table_column_price(const struct classad_table *table, const struct term *term)
{
    size_t anew = table->ads->len / ROWS_PER_EVALUATION;
    return term->column ? MIN(backlog(table, term) / 2, anew) : anew;
}
