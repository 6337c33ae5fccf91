/* notation.h: how times and expressions are written in feeder tables and typed farms. */
#pragma once

#include "classad/expr.h"
#include "common/error.h"

enum {
    NOTATION_LONGEST_S = 10 * 365 * 24 * 60 * 60
};

/* Reads all of a time such as "300", "20m", "1.5h" or "1d12h", to the nearest second. */
bool notation_seconds(const char *text, int64_t *seconds, struct error *err);

/* Reads all of a whole number in the range. */
bool notation_integer(const char *text, int64_t least, int64_t most, int64_t *number,
                      struct error *err);

/* The same for any number. */
bool notation_real(const char *text, double least, double most, double *number, struct error *err);

/* How many bytes come before the first of `stops` that is outside brackets and strings. */
size_t notation_expression_length(const char *text, const char *stops);

/* NULL on failure, which quotes the text. */
struct classad_expr *notation_expression(struct classad_context *context, const char *text,
                                         struct error *err);

/* Refuses what would not print as one line of UTF-8. */
bool notation_check_line(const char *line, struct error *err);

/* Says where a failure was, and adds nothing to its cause. Returns false. */
bool notation_place(struct error *err, struct origin at);
