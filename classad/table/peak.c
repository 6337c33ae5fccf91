/* peak.c: where a rank that names a few rows is highest, found by looking at those rows alone.
 *
 *     3 * (Machine == "a" || Machine == "b") + 2 * (Rack == "r1")
 *
 * The index gives the rows for which each comparison can be true, and the shortest lists are tried
 * first. On all other rows those comparisons are not true, which puts a ceiling on the rank: here
 * 2, once "a" and "b" have been seen. If either of them got 3 or 5, no other row need be looked at,
 * however many there are. */
#include <math.h>

#include "classad/table/inside.h"

enum {
    NAMING_LIMIT = 256, /* comparisons */
    LIST_LIMIT = 256,   /* rows in the list of one */
};

#define UNLISTED SIZE_MAX

struct search {
    struct classad_table *table;
    struct term *namings[NAMING_LIMIT];
    const struct classad_rows *strings[NAMING_LIMIT]; /* where each one's subject is a string */
    size_t naming_count;
    size_t rows_left; /* that may still be evaluated */
};

/* For `x == "string"` or `x =?= "string"`, either way round, which child is x. Otherwise -1. */
static int subject_of(const struct term *term)
{
    if (term->kind != TERM_BINARY || (term->op != OP_EQUAL && term->op != OP_IS))
        return -1;
    int subject = term->children[0]->kind == TERM_CONSTANT;
    const struct term *sought = term->children[!subject];
    return sought->kind == TERM_CONSTANT && sought->constant.type == CLASSAD_STRING ? subject : -1;
}

static double constant_ceiling(struct classad_value value)
{
    double number = value.type <= CLASSAD_REAL ? classad_number_or(value, 0) : -1;
    return number >= 0 ? number : INFINITY;
}

static double binary_ceiling(enum classad_operator op, double left, double right)
{
    switch (op) {
    case OP_OR:
        return left > 0 || right > 0;
    case OP_AND:
        return left > 0 && right > 0;
    case OP_ADD:
        return left + right;
    case OP_MULTIPLY:
        return left * right;
    default:
        return MAX(left, right);
    }
}

static bool is_monotonic(const struct term *term)
{
    return term->kind == TERM_BINARY &&
           (term->op == OP_ADD || term->op == OP_MULTIPLY || classad_is_lazy(term->op));
}

/* Unless that is INFINITY, the term is `undefined`, `error` or a number from 0 up to this, on rows
 * that are in no list of `seen` rows or fewer. Rounding keeps numbers in order, and they stay too
 * small for integers to wrap. */
static double ceiling(const struct term *term, size_t seen)
{
    double most = INFINITY;
    if (term->kind == TERM_CONSTANT)
        most = constant_ceiling(term->constant);
    else if (term->kind == TERM_CONDITIONAL)
        most = fmax(ceiling(term->children[1], seen), ceiling(term->children[2], seen));
    else if (is_monotonic(term))
        most = binary_ceiling(term->op, ceiling(term->children[0], seen),
                              ceiling(term->children[1], seen));
    else if (term->op == OP_NOT || term->op >= OP_LESS)
        most = subject_of(term) < 0 || term->named.count > seen;
    return most < 0x1p53 ? most : INFINITY;
}

static void gather_namings(struct search *search, struct term *term)
{
    if (subject_of(term) >= 0) {
        term->named = (struct row_list){.count = UNLISTED};
        if (search->naming_count < NAMING_LIMIT)
            search->namings[search->naming_count++] = term;
    } else if (term->kind == TERM_CONDITIONAL || is_monotonic(term)) {
        for (size_t i = term->kind == TERM_CONDITIONAL; i < term->child_count; i++)
            gather_namings(search, term->children[i]);
    }
}

static void look_up(struct search *search, size_t number)
{
    struct classad_table *table = search->table;
    struct term *naming = search->namings[number];
    int subject = subject_of(naming);
    if (naming->children[subject]->is_sketched)
        return;
    struct column *column = table_column(table, naming->children[subject]);
    const struct string_index *index = table_index(table, column);
    if (index && !index->has_unknown) {
        naming->named = string_index_find(index, naming->children[!subject]->constant.string);
        search->strings[number] = &index->of_type[CLASSAD_STRING];
        __builtin_prefetch(naming->named.rows);
    }
    column_done(column);
}

static size_t next_length(const struct search *search, size_t seen)
{
    size_t shortest = UNLISTED;
    for (size_t i = 0; i < search->naming_count; i++)
        if (search->namings[i]->named.count > seen)
            shortest = MIN(shortest, search->namings[i]->named.count);
    return shortest;
}

static bool is_listed(struct row_list list, uint32_t row)
{
    const uint32_t *first = list.rows;
    for (size_t count = list.count; count > 1; count -= count / 2)
        first += first[count / 2] <= row ? count / 2 : 0;
    return list.count > 0 && *first == row;
}

/* Tells term_at() what the lists say of the row. They are far likelier to be in the processor's
 * cache than the row's strings are. */
static void tell_from_lists(const struct search *search, uint32_t row)
{
    for (size_t i = 0; i < search->naming_count; i++) {
        struct term *naming = search->namings[i];
        if (naming->named.count == UNLISTED)
            continue;
        bool listed = is_listed(naming->named, row);
        if (naming->op == OP_IS ? !listed : classad_rows_has(search->strings[i], row))
            naming->latest =
                (struct sighting){row, search->table->change_count, classad_boolean(listed)};
    }
}

static bool try_rows(struct search *search, struct term *rank, struct row_list list,
                     const struct classad_rows *asked, struct peak *peak)
{
    for (size_t i = 0; i < list.count; i++) {
        if (!classad_rows_has(asked, list.rows[i]))
            continue;
        tell_from_lists(search, list.rows[i]);
        struct classad_value value = term_at(search->table, rank, list.rows[i]);
        if (value.type == TYPE_UNKNOWN || search->rows_left-- == 0)
            return false;
        double height = classad_number_or(value, 0);
        if (height > peak->height)
            *peak = (struct peak){.height = height};
        if (height == peak->height)
            peak->rows[peak->count++] = list.rows[i];
    }
    return true;
}

bool table_find_peak(struct classad_table *table, struct term *rank,
                     const struct classad_rows *asked, struct peak *peak)
{
    struct search search; /* its arrays are too large to clear */
    search.table = table;
    search.naming_count = 0;
    search.rows_left = PEAK_ROWS;
    gather_namings(&search, rank);
    if (search.naming_count == 0 || ceiling(rank, 0) == INFINITY)
        return false;
    for (size_t i = 0; i < search.naming_count; i++)
        look_up(&search, i);

    *peak = (struct peak){0};
    for (size_t seen = 0; (seen = next_length(&search, seen)) <= LIST_LIMIT;) {
        for (size_t i = 0; i < search.naming_count; i++)
            if (search.namings[i]->named.count == seen &&
                !try_rows(&search, rank, search.namings[i]->named, asked, peak))
                return false;
        if (peak->height > ceiling(rank, seen))
            return true;
    }
    return false;
}
