/* compute.c: a term's column.
 *
 * A column that came from its children's by set operations is cheap to make again, so it is
 * thrown away unless it is asked for again and again. One that took a pass over the rows, or that
 * answers a whole query, is kept once it has been asked for twice. A kept column is mended at the
 * rows that change. */
#include "classad/table/inside.h"

enum {
    PAIR_LIMIT = 512,    /* pairs of parts; more cost as much as a pass over the rows */
    ROWS_PER_STEP = 512, /* of an operation on two sets */
    CHEAP_REMAKES = 8,
    CHEAP_BACKLOG = 64, /* changes; mending a cheap column for more costs more than making it */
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

/* Each of the ways by sets returns NULL where it does not apply. */

static struct column *apply_by_parts(enum classad_operator op, const struct column *left,
                                     const struct column *right)
{
    if (left->values || right->values || left->part_count * right->part_count > PAIR_LIMIT)
        return NULL;
    struct column *column = column_create(left->row_count);
    for (const struct part *a = left->parts; a < left->parts + left->part_count; a++)
        for (const struct part *b = right->parts; b < right->parts + right->part_count; b++)
            if (!column_add_common(column, term_apply(op, a->value, b->value), &a->rows, &b->rows))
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
            if (!column_add_common(column, parts[i].value, &a->rows, &parts[i].rows))
                return discard(column);
    }
    return column;
}

static struct column *compare_with_constant(struct classad_table *table, const struct term *term,
                                            struct column *const *children)
{
    bool constant_is_left = term->children[0]->kind == TERM_CONSTANT;
    const struct term *constant = term->children[!constant_is_left];
    struct column *varying = children[constant_is_left];
    if (constant->kind != TERM_CONSTANT)
        return NULL;
    if (constant->constant.type == CLASSAD_STRING)
        return compare_by_index(table, term->op, varying, constant->constant);
    return compare_by_ladder(table, term->op, varying, constant->constant, constant_is_left);
}

static struct column *combine_by_sets(struct classad_table *table, const struct term *term,
                                      struct column *const *children)
{
    if (term->kind == TERM_CONDITIONAL || term->kind == TERM_BY_FORM)
        return choose_by_parts(term, children);
    struct column *column =
        term->kind == TERM_BINARY ? compare_with_constant(table, term, children) : NULL;
    return column ? column : apply_by_parts(term->op, children[0], children[1]);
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
    column_add_common(column, UNKNOWN_VALUE, &table->all, &table->all);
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
    struct column *column = term->kind == TERM_OPAQUE ? opaque_by_kinds(table, term) : NULL;
    if (column)
        return column;
    column = column_create(table->ads->len);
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
    if (behind > MIN(table->ads->len, term->is_cheap ? CHEAP_BACKLOG : CHANGE_RING))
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
    term_burden(table, term);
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
        term->times_made = 1;
    }
    bool took_a_pass = true;
    struct column *column =
        term->child_count ? combine(table, term, &took_a_pass) : read_rows(table, term);
    term->is_cheap = !took_a_pass && !is_whole;
    if (term->child_count == 0 || term->times_made++ >= (term->is_cheap ? CHEAP_REMAKES : 1))
        keep(table, term, column);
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
