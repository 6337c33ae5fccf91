/* inside.h: a table, as its parts see it.
 *
 *     query.c       decides between single rows and columns, and applies the answer
 *     fold.c        turns an expression and a job into a term
 *     compute.c     gives a term's column, from memory or from its children's
 *     compare.c     the quick ways to compare a column with a constant
 *     opaque.c      the quick way to a function's column
 *     peak.c        the best rows for a rank that names a few, with no column at all
 *     table.c       keeps the rows, the record of their changes, and the bound on memory */
#pragma once

#include "classad/eval/arena.h"
#include "classad/syntax/intern.h"
#include "classad/table.h"
#include "classad/table/term.h"

enum {
    CHANGE_RING = 4096,
    PEAK_ROWS = 48,
    ROWS_PER_EVALUATION = 16, /* a column costs about one evaluation for this many rows */
    KEPT_OBJECT_BYTES = 128,  /* a guess at what holding on to an expression costs */
};

struct change {
    size_t row;
    uint64_t bits;
};

struct classad_table {
    struct classad_context *context;
    GPtrArray *ads;                /* by row; NULL for an empty one */
    struct classad_rows all;       /* every row, empty or not */
    struct classad_rows irregular; /* rows in which MY or TARGET is an attribute */
    struct vocabulary vocabulary;

    uint64_t change_count;
    struct change changes[CHANGE_RING]; /* the latest ones */
    uint64_t bit_changed_at[64];

    /* All of these are forgotten together, which starts a new generation. */
    uint64_t generation;
    struct classad_registry terms;
    GPtrArray *burdened; /* those of them that need term_finish() */
    struct classad_arena arena;
    struct classad_arena sketch;
    struct classad_registry strings; /* those in terms and columns */
    size_t kept_bytes;
    bool frugal;

    uint64_t query_steps; /* the limit; 0 for none */
    uint64_t last_step;   /* of the context's effort that the query under way may take */
    struct classad_table_statistics statistics;
};

/* False if the query is to be abandoned. Terms then tell no value, and all are forgotten. */
static inline bool table_spend(struct classad_table *table, uint64_t steps)
{
    return (table->context->effort.steps += steps) <= table->last_step;
}

/* Forgets every term if the vocabulary has put them in doubt, or they take too much memory. */
void table_refresh(struct classad_table *table);

/* The value as terms and columns hold it, lasting for this generation. */
struct classad_value table_keep(struct classad_table *table, struct classad_value value);

/* NULL if the query is beyond what terms can follow. */
struct term *table_fold(struct classad_table *table, const struct classad_query *query);

/* The same, but much quicker, as its operators and constants are not interned. They are good only
 * for term_at() and table_find_peak(), and until the next sketch. */
struct term *table_sketch(struct classad_table *table, const struct classad_query *query);

/* Roughly how many evaluations at single rows table_column() would cost now. */
size_t table_column_price(const struct classad_table *table, const struct term *term);

/* Give the result to column_done(), before any other query. */
struct column *table_column(struct classad_table *table, struct term *term);
void column_done(struct column *column);

/* The column's index, made now if need be. NULL if it is not worth one. */
const struct string_index *table_index(struct classad_table *table, struct column *column);

/* Each is a way to a term's column, and returns NULL where it does not apply. */
struct column *compare_by_index(struct classad_table *table, enum classad_operator op,
                                struct column *strings, struct classad_value sought);
struct column *compare_by_ladder(struct classad_table *table, enum classad_operator op,
                                 struct column *numbers, struct classad_value bound,
                                 bool bound_is_left);
struct column *opaque_by_kinds(struct classad_table *table, struct term *term);

struct peak {
    double height;
    size_t count;
    uint32_t rows[PEAK_ROWS]; /* one may be there twice */
};

/* The rows among `asked` where `rank` is highest. False if a few rows were not enough to tell. */
bool table_find_peak(struct classad_table *table, struct term *rank,
                     const struct classad_rows *asked, struct peak *peak);
