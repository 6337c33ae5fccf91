/* operator.h: the operators, and what each makes of values.
 *
 * Both evaluators call these functions, which is why they cannot disagree about an operator. Of
 * a list or record only the type is looked at. */
#pragma once

#include "classad/value.h"

enum classad_operator {
    OP_NONE,
    OP_POSITIVE,
    OP_NEGATE,
    OP_NOT,
    OP_COMPLEMENT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_ADD,
    OP_SUBTRACT,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_SHIFT_RIGHT_UNSIGNED,
    OP_BIT_AND,
    OP_BIT_XOR,
    OP_BIT_OR,
    OP_LESS,
    OP_LESS_OR_EQUAL,
    OP_GREATER,
    OP_GREATER_OR_EQUAL,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_IS,
    OP_IS_NOT,
    OP_AND,
    OP_OR,
    OP_DEFAULT,       /* a ?: b */
    OP_DEFAULT_LOOSE, /* a ? : b */
};

struct classad_value classad_apply_unary(enum classad_operator op, struct classad_value operand);
struct classad_value classad_apply_binary(enum classad_operator op, struct classad_value left,
                                          struct classad_value right);

/* Whether `op` may leave its right side unevaluated. */
static inline bool classad_is_lazy(enum classad_operator op)
{
    return op >= OP_AND;
}

/* Whether `*left` settles a lazy operator; if so, it becomes the result. */
bool classad_short_circuits(enum classad_operator op, struct classad_value *left);

/* A value as a condition: true, false, undefined or error. */
struct classad_value classad_as_condition(struct classad_value value);
