/* program.h: the bytecode of an expression, for a machine with a stack of values.
 *
 *     Cpus > 0 && TARGET.Memory       0 NAME Cpus
 *                                     1 BINARY_CONSTANT > 0
 *                                     2 SHORT_CIRCUIT && 5
 *                                     3 SCOPED TARGET Memory
 *                                     4 BINARY &&
 *                                     5 RETURN
 *
 * Instructions point into the expression's own nodes, which outlive the program. The elements of
 * lists and records are not part of it: each is an expression that runs when it is asked for. */
#pragma once

#include "classad/functions/function.h"
#include "classad/syntax/node.h"

enum opcode {
    DO_CONSTANT,        /* push the literal `node` */
    DO_FAIL,            /* push error */
    DO_NAME,            /* push what `node`'s name means here */
    DO_ROOT_NAME,       /* the same in the outermost ad */
    DO_SCOPED,          /* push MY.x or TARGET.x, as `node` says */
    DO_LIST,            /* push the list `node` */
    DO_RECORD,          /* push the record `node` */
    DO_SELECT,          /* top = top.name */
    DO_SUBSCRIPT,       /* pop an index; top = top[index] */
    DO_UNARY,           /* top = op top */
    DO_BINARY,          /* pop a value; top = top op value */
    DO_BINARY_CONSTANT, /* top = top op the literal `node` */
    DO_SHORT_CIRCUIT,   /* go to `operand` if top settles `op` */
    DO_BRANCH,          /* pop if true; pop and go to `operand` if false; else to the JUMP before */
    DO_JUMP,            /* go to `operand` */
    DO_QUOTE,           /* the next CALL's unevaluated argument is `node` */
    DO_CALL,            /* replace `operand` values by what `function` makes of them */
    DO_RETURN,
};

struct instruction {
    uint8_t opcode;
    uint8_t op;
    uint32_t operand;
    union {
        const struct classad_expr *node;
        const struct function *function;
    };
};

struct classad_program {
    struct instruction *code; /* NULL until the expression first runs */
    struct classad_dependencies dependencies;
    bool is_surveyed; /* for those, which happens when they are first asked for */
};

/* The place for what is known of `expr`, made on first use. */
struct classad_program *classad_program_of(const struct classad_expr *expr);
void classad_program_destroy(struct classad_program *program);

const struct instruction *classad_compile(const struct classad_expr *expr);

/* Whether the node is c ? a : b or ifThenElse(c, a, b), with those three as its children. */
bool classad_is_conditional(const struct classad_expr *node);
