/* access.h: what names, dots and subscripts lead to. */
#pragma once

#include "classad/eval/evaluation.h"

/* A bare name: in its own ad, then the words, then the enclosing ads, then TARGET. */
struct classad_value evaluation_name(struct evaluation *evaluation,
                                     const struct classad_string *name,
                                     const struct classad_scope *scope);

/* .name */
struct classad_value evaluation_root_name(struct evaluation *evaluation,
                                          const struct classad_string *name,
                                          const struct classad_scope *scope);

/* `selection` is a word, a dot and a name. */
struct classad_value evaluation_scoped(struct evaluation *evaluation,
                                       const struct classad_expr *selection,
                                       const struct classad_scope *scope);

struct classad_value evaluation_select(struct evaluation *evaluation, struct classad_value base,
                                       const struct classad_string *name);
struct classad_value evaluation_subscript(struct evaluation *evaluation, struct classad_value base,
                                          struct classad_value index);

/* Goes one level deeper for `steps`. If true, add 1 to `nesting_left` on the way back. */
static inline bool evaluation_descend(struct evaluation *evaluation, int64_t steps)
{
    evaluation->steps_left -= steps;
    evaluation->abandoned |= evaluation->steps_left < 0 || evaluation->nesting_left == 0;
    evaluation->nesting_left -= !evaluation->abandoned;
    return !evaluation->abandoned;
}
