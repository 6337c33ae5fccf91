/* table.h: the column evaluator: one ad against many at once.
 *
 * A table's rows are ads, typically machines. A query evaluates an expression between each of a
 * set of rows and one other ad, typically a job, and gives exactly what classad_eval() would.
 * It is quick because it works on sets of rows that share a value, remembers what does not depend
 * on the job, and after a change looks again only at the rows that changed. What it remembers is
 * bounded, however many different jobs pass by. */
#pragma once

#include "classad/eval.h"
#include "classad/rows.h"

struct classad_table;

struct classad_table *classad_table_create(struct classad_context *context);
void classad_table_destroy(struct classad_table *table);
DEFINE_OWNED(classad_table, classad_table_destroy)

/* For a table that is seldom asked the same thing twice: it remembers only in proportion to its
 * rows. */
void classad_table_be_frugal(struct classad_table *table);

/* A query is abandoned once it has taken more than `steps` over all its rows: those that it has not
 * reached count as `error`. Without this call, only each row's evaluation is limited. */
void classad_table_limit(struct classad_table *table, uint64_t steps);

/* The table keeps a reference to `ad`; NULL empties the row. Keep the row numbers dense. */
void classad_table_set(struct classad_table *table, size_t row, const struct classad *ad);

/* Must follow every change to an attribute of a row's ad, before the next query. */
void classad_table_changed(struct classad_table *table, size_t row, const char *name);

/* Lets a query that is repeated with the same expression and unchanged `other` skip its
 * preparation. Start with all zero but for `shared`. */
struct classad_memo {
    bool shared; /* by queries that differ in `other`: it then holds only what is true of all */
    struct term *term;
    uint64_t generation;
    bool reads_clock;
    int64_t now_s;
};

struct classad_query {
    const struct classad_expr *expr;
    const struct classad *other;
    bool row_is_my; /* otherwise `other` is MY and the row TARGET */
    int64_t now_s;
    struct classad_memo *memo; /* or NULL */
};

/* In the next three, none of `rows` may be empty in the table. */

/* Leaves in `rows` those for which the value is true. */
void classad_table_keep_true(struct classad_table *table, const struct classad_query *query,
                             struct classad_rows *rows);

/* Leaves those with the highest value, counting NaN and anything but a number as 0. */
void classad_table_keep_highest(struct classad_table *table, const struct classad_query *query,
                                struct classad_rows *rows);

/* Calls `visit` for each row, in no particular order, with a value that lasts for the call. */
void classad_table_evaluate(struct classad_table *table, const struct classad_query *query,
                            const struct classad_rows *rows,
                            void (*visit)(void *arg, size_t row, struct classad_value value),
                            void *arg);

struct classad_floor {
    const char *name;
    int64_t least;
};

/* Whether the query asks no more of those attributes than to reach their floors, as `Cpus >= 4`
 * does of a floor of 4 or more. A row's value then stays the same while they change from one number
 * at or above the floor to another. False where that cannot be told; it holds for the present rows.
 */
bool classad_table_ignores_surplus(struct classad_table *table, const struct classad_query *query,
                                   const struct classad_floor *floors, size_t count);

/* A new ad with just those attributes of `other` that `expr` can come to read, directly or through
 * any row. Ads with equal projections get equal values from every row, for as long as
 * classad_table_vocabulary() stays the same. `*traits` gathers those of all that can be read. */
struct classad *classad_table_project(struct classad_table *table, const struct classad_expr *expr,
                                      const struct classad *other, unsigned *traits);
uint64_t classad_table_vocabulary(const struct classad_table *table);

/* Whether any projection so far could come to read that attribute of a row by its name. */
bool classad_table_was_read(const struct classad_table *table, const char *name);

/* Whether any row may have something other than a literal for that attribute. */
bool classad_table_computes(const struct classad_table *table, const struct classad_string *name);

struct classad_table_statistics {
    uint64_t column_queries; /* answered with sets of rows */
    uint64_t single_rows;    /* rows that had to be evaluated one by one for a query */

    /* How often each short cut was taken. */
    uint64_t peaks;     /* a rank was highest among the few rows that it names */
    uint64_t ladders;   /* integers were compared through their index */
    uint64_t groupings; /* a function ran once for each kind of row */
};
struct classad_table_statistics classad_table_statistics(const struct classad_table *table);
