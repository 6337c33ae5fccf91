/* anatomy.h: taking expressions apart, and altering them, in order to explain their values.
 *
 * Parts are borrowed from the expression, and come without the parentheses around them. */
#pragma once

#include "classad/ad.h"

/* Of `a && (b && c)`, the three; of anything else, itself. */
GPtrArray *classad_expr_clauses(const struct classad_expr *expr);

struct classad_term {
    const struct classad_expr *expr;
    bool is_subtracted;
};

/* The same for `a + b - c`, as an array of the above. */
GArray *classad_expr_terms(const struct classad_expr *expr);

/* Each distinct literal, in order of appearance. */
GPtrArray *classad_expr_literals(const struct classad_expr *expr);

enum classad_side {
    CLASSAD_EITHER_SIDE, /* MY if that has the name, else TARGET */
    CLASSAD_MY_SIDE,
    CLASSAD_TARGET_SIDE,
};

struct classad_reference {
    const struct classad_string *name; /* NULL where there is no reference */
    enum classad_side side;
};

/* What the expression names, if it is nothing but `x`, `MY.x` or `TARGET.x`. */
struct classad_reference classad_expr_as_reference(const struct classad_expr *expr);

/* Those that it contains, each name once, as an array of the above. */
GArray *classad_expr_references(const struct classad_expr *expr);

/* The rest return a reference. */

/* With `with` wherever `part` stands. */
struct classad_expr *classad_expr_replace(const struct classad_expr *expr,
                                          const struct classad_expr *part,
                                          const struct classad_expr *with);

/* With each reference to `from` naming `to`, on the same side. */
struct classad_expr *classad_expr_rename(const struct classad_expr *expr,
                                         const struct classad_string *from,
                                         const struct classad_string *to);

/* Without that one of its clauses; `true` if it has no other. */
struct classad_expr *classad_expr_without(const struct classad_expr *expr,
                                          const struct classad_expr *clause);
