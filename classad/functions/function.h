/* function.h: the table of built-in functions, as the compiler sees it.
 *
 * The compiler turns ifThenElse() into jumps, and an unknown name or a wrong number of arguments
 * into `error`, so none of those reaches a function. */
#pragma once

#include "classad/eval/evaluation.h"

struct call {
    struct evaluation *evaluation;
    const struct classad_scope *scope; /* where the call stands */
    const struct classad_expr *quoted; /* the first argument, if the function quotes it */
    const struct classad_value *args;  /* all the others, evaluated from left to right */
    size_t count;
    int variant;
};

enum {
    FUNCTION_ANY_COUNT = INT32_MAX
};

struct function {
    const char *name;
    struct classad_value (*run)(const struct call *call);
    int least_args; /* both include a quoted one */
    int most_args;
    int variant;       /* tells apart the functions that share a `run` */
    bool quotes_first; /* the first argument is passed unevaluated */
    unsigned traits;   /* enum classad_trait */
};

/* Without regard to case. NULL if there is none. */
const struct function *classad_function_named(const char *name);
