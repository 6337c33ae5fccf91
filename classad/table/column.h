/* column.h: a value for each row of a table.
 *
 * While there are few distinct values, a column is a set of rows for each, and an operator costs
 * a few passes over bit sets however many rows there are:
 *
 *     Rack == "r1"         true {0-24}     false {25-99}
 *     2 * (Rack == "r1")   2    {0-24}     0     {25-99}
 *
 * With more it is a plain array. Strings in a column are interned, lists and records are only
 * their type, and two more types than the language has may appear. */
#pragma once

#include <glib.h>

#include "classad/rows.h"
#include "classad/syntax/registry.h"
#include "classad/table/ladder.h"
#include "classad/value.h"

/* Only the reference evaluator can tell. */
#define TYPE_UNKNOWN ((enum classad_type)(CLASSAD_RECORD + 1))
#define UNKNOWN_VALUE ((struct classad_value){.type = TYPE_UNKNOWN})

/* The attribute is absent (`integer` is 0) or is the expression with that number, from 1. */
#define TYPE_FORM ((enum classad_type)(CLASSAD_RECORD + 2))

enum {
    COLUMN_PART_LIMIT = 132 /* room for every count of free cores on a 128-core machine */
};

struct part {
    struct classad_value value;
    struct classad_rows rows;
};

struct column {
    size_t row_count;
    struct classad_value *values; /* by row; NULL while there are parts */
    struct part *parts;
    size_t part_count;
    struct string_index *index; /* or NULL */
    struct ladder *ladder;      /* or NULL */
    bool kept;                  /* by a term, which is then its owner */
};

/* Every row must be given a value before the column is read. */
struct column *column_create(size_t row_count);
void column_destroy(struct column *column);

size_t column_bytes(const struct column *column);
struct classad_value column_at(const struct column *column, size_t row);

/* For a row that has no value yet, and for one that has. */
void column_put(struct column *column, size_t row, struct classad_value value);
void column_replace(struct column *column, size_t row, struct classad_value value);

/* The rows that have `value`, to add to. NULL if that would be a part too many. */
struct classad_rows *column_part(struct column *column, struct classad_value value);

/* Gives `value` to the rows that are in both sets. False if that would be a part too many. */
bool column_add_common(struct column *column, struct classad_value value,
                       const struct classad_rows *a, const struct classad_rows *b);

struct row_list {
    const uint32_t *rows; /* ascending */
    size_t count;
};

/* A column's rows by string, without regard to case, and the others by type. */
struct string_index {
    struct classad_registry by_string;
    struct bucket *buckets;
    uint32_t *rows;               /* those of each bucket together */
    struct classad_value *values; /* by row, if the column itself has only parts */
    struct classad_rows of_type[TYPE_UNKNOWN + 1];
    bool has_unknown;
};

/* The values by row, if they are at hand; otherwise NULL. */
static inline const struct classad_value *column_array(const struct column *column)
{
    return column->values || !column->index ? column->values : column->index->values;
}

/* It lasts until the column changes. */
void column_make_index(struct column *column);
struct row_list string_index_find(const struct string_index *index,
                                  const struct classad_string *string);

static inline bool same_value(struct classad_value a, struct classad_value b)
{
    return a.type == b.type && a.integer == b.integer && a.utc_offset_s == b.utc_offset_s;
}
