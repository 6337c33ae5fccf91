/* term.h: what is left of an expression once the job is known: a function of the row alone.
 *
 * Terms are interned like expressions, so `TARGET.Memory >= RequestMemory` is one term for all
 * jobs that ask for 2048, and what is known of it is shared. A term that cannot tell the value for
 * some row says so, and passes that on; the query then asks the reference evaluator for that row.
 */
#pragma once

#include "classad/eval/arena.h"
#include "classad/syntax/operator.h"
#include "classad/table/column.h"
#include "classad/table/vocabulary.h"

/* Folding follows references this deep, each opaque term may use the rest of the nesting and these
 * steps, and a longer string than this is left unknown, since comparing takes steps too. A term
 * therefore never has a value where the reference evaluator would give up. */
enum {
    FOLD_NESTING = 64,
    OPAQUE_STEPS = 10000,
    TERM_STRING_BYTES = 4096,
};

enum term_kind {
    TERM_CONSTANT,
    TERM_CELL,        /* the row's attribute if that is a literal, or else its TYPE_FORM */
    TERM_OPAQUE,      /* whatever has no operator of its own: the reference evaluator runs it */
    TERM_UNARY,       /* op child */
    TERM_BINARY,      /* child op child */
    TERM_CONDITIONAL, /* the first child chooses one of the other two */
    TERM_BY_FORM,     /* the first child, a cell, chooses what its absence or its form stands for */
};

struct opaque {
    const struct classad_expr *expr;
    const struct classad *other; /* as much of it as `expr` can read */
    bool row_is_my;
    int64_t now_s; /* 0 if it cannot read the clock */

    /* All that it can read of a row, if that is little, and their cells tell it. Otherwise none. */
    const struct attribute *inputs[REACH_ATTRIBUTES];
    size_t input_count;
};

struct sighting {
    size_t row;
    uint64_t change_count; /* the table's, which is not 0 once it has a row */
    struct classad_value value;
};

struct term {
    enum term_kind kind;
    enum classad_operator op;
    union {
        struct classad_value constant;
        const struct attribute *attribute;
        const struct opaque *opaque;
        struct row_list named; /* of a comparison with a string, during table_find_peak() */
    };
    struct term **children;
    uint32_t child_count;
    uint64_t reads;         /* the bits of the attributes that it depends on */
    struct sighting latest; /* by term_at() */

    struct column *column; /* NULL unless it is worth keeping */
    uint64_t current_at;   /* how many changes of the table the column takes in */
    uint8_t times_made;
    bool is_cheap;    /* to make anew */
    bool is_sketched; /* and so not interned */
    bool is_burdened;
    uint32_t rent; /* rows evaluated singly since it last had its column */
};

struct classad_table;

/* The table's term that equals `sought`, which is copied if it is new. */
struct term *term_intern(struct classad_table *table, const struct term *sought);

/* A copy of `outline` in the arena. */
struct term *term_create(struct classad_arena *arena, const struct term *outline);

struct term *term_constant(struct classad_table *table, struct classad_value value);
struct term *term_cell(struct classad_table *table, const struct attribute *attribute);

/* The first notes that the term holds a column or references, and the second lets go of them. Its
 * own memory is the table's. */
void term_burden(struct classad_table *table, struct term *term);
void term_finish(struct term *term);

struct classad_value term_at(struct classad_table *table, struct term *term, size_t row);

/* The steps of term_at(), for those who have the children's values already. */
struct classad_value term_opaque_value(struct classad_table *table, const struct opaque *opaque,
                                       const struct classad *row);
struct classad_value term_apply(enum classad_operator op, struct classad_value left,
                                struct classad_value right); /* `right` is unused if unary */

/* The child that `*first`, the first child's value, chooses. 0 if `*first` becomes the result. */
size_t term_choice(enum term_kind kind, struct classad_value *first);
