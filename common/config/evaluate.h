/* evaluate.h: a value in a configuration or submit file, read as a ClassAd expression. */
#pragma once

#include "classad/eval.h"
#include "common/error.h"

/* NULL on failure, whose place is left for the caller to give. */
struct classad_expr *evaluate_parse(struct classad_context *context, const char *text,
                                    struct error *err);

/* Each computes all of `text`, such as "18 * (60 * 60)". A real becomes an integer by
 * truncation, and a boolean counts as 0 or 1. */
bool evaluate_real(struct classad_context *context, const char *text, double *real,
                   struct error *err);
bool evaluate_integer(struct classad_context *context, const char *text, int64_t *integer,
                      struct error *err);
bool evaluate_boolean(struct classad_context *context, const char *text, bool *truth,
                      struct error *err);

/* The value of an expression that stands alone, now. */
struct classad_value evaluate_alone(const struct classad_expr *expr);
