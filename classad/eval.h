/* eval.h: the reference evaluator.
 *
 * An evaluation that follows references CLASSAD_MAX_NESTING deep, as any cycle does, or that
 * takes CLASSAD_MAX_STEPS, is abandoned as a whole and gives `error`. A step is one node of an
 * expression, or 16 bytes that a function makes or works through. */
#pragma once

#include "classad/ad.h"

enum {
    CLASSAD_MAX_NESTING = 400,
    CLASSAD_MAX_STEPS = 2000000,
};

/* Either ad may be NULL: MY is then empty, and TARGET undefined. */
struct classad_env {
    const struct classad *my;
    const struct classad *target;
    int64_t now_s; /* Unix time, for time() and CurrentTime */
};

/* A string, list or record in the result lasts until the context's next evaluation, or until
 * one of the ads changes. A NULL `expr` gives `undefined`. */
struct classad_value classad_eval(const struct classad_expr *expr, struct classad_env env);

/* Evaluates MY.`name`. */
struct classad_value classad_eval_attribute(const char *name, struct classad_env env);

/* Shorthands for attributes that need neither another ad nor the time, which reads as 0. Each
 * gives `otherwise` for the wrong type; a real becomes an integer by truncation. A plain string
 * lasts until it is replaced, but a computed one only as long as classad_eval() says. */
bool classad_boolean_of(const struct classad *ad, const char *name, bool otherwise);
int64_t classad_integer_of(const struct classad *ad, const char *name, int64_t otherwise);
double classad_real_of(const struct classad *ad, const char *name, double otherwise);
const char *classad_string_of(const struct classad *ad, const char *name, const char *otherwise);
