/* evaluation.h: one evaluation in progress, as the built-in functions see it.
 *
 * Once an evaluation is abandoned, everything here returns `error` at once, and whatever the
 * caller goes on to return is ignored. */
#pragma once

#include "classad/eval.h"

enum {
    BYTES_PER_STEP = 16,
    FREE_NAME_BYTES = 256, /* a shorter name costs nothing to look up */
};

struct evaluation {
    struct classad_context *context;
    int64_t now_s;
    int nesting_left;
    int64_t steps_left;
    bool abandoned;
    struct classad_value *stack; /* its first unused place */
};

/* classad_eval() within tighter limits. False if the evaluation was abandoned. */
bool classad_eval_within(const struct classad_expr *expr, struct classad_env env, int nesting,
                         int64_t steps, struct classad_value *result);

struct classad_value evaluation_run(struct evaluation *evaluation, const struct classad_expr *expr,
                                    const struct classad_scope *scope);

/* The element at `index`, evaluated where the list stands. Reading it is paid for. */
struct classad_value evaluation_element(struct evaluation *evaluation,
                                        const struct classad_list *list, size_t index);

/* The expression that a reference such as `x` or `TARGET.x` leads to from `scope`, and in
 * `*found_in` the scope that holds it. NULL if there is none, or `reference` is no reference. */
const struct classad_expr *evaluation_resolve(struct evaluation *evaluation,
                                              const struct classad_expr *reference,
                                              const struct classad_scope *scope,
                                              const struct classad_scope **found_in);

/* Counts work on `bytes` of data. False if that abandons the evaluation: stop then. */
bool evaluation_spend(struct evaluation *evaluation, size_t bytes);

/* The same for the bytes that `value` prints as. A list that is made of borrowed values pays this
 * for each, so that no result is larger than the work that went into it. */
bool evaluation_spend_on(struct evaluation *evaluation, struct classad_value value);

/* What these make lasts as long as the evaluation's result. */
void *evaluation_take(struct evaluation *evaluation, size_t bytes);
struct classad_value evaluation_string(struct evaluation *evaluation, const char *text,
                                       size_t length);
struct classad_value evaluation_list(struct evaluation *evaluation,
                                     const struct classad_value *values, size_t count);

/* Takes over the reference to `expr`, and keeps it as long as the evaluation's result. */
void evaluation_keep(struct evaluation *evaluation, struct classad_expr *expr);

/* What it costs to read through a value: a string's length, and nothing for any other. */
static inline size_t evaluation_string_bytes(struct classad_value value)
{
    return value.type == CLASSAD_STRING ? value.string->length : 0;
}
