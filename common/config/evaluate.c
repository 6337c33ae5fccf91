#include "common/config/evaluate.h"

#include <math.h>
#include <time.h>

#include "common/config/text.h"

struct classad_expr *evaluate_parse(struct classad_context *context, const char *text,
                                    struct error *err)
{
    struct classad_error fault;
    struct classad_expr *expr =
        classad_parse(context, text, strlen(text), CLASSAD_SYNTAX_LONG, &fault);
    if (!expr)
        error_set(err, "\"%.200s\" is not an expression: %s", text, fault.cause);
    return expr;
}

struct classad_value evaluate_alone(const struct classad_expr *expr)
{
    return classad_eval(expr, (struct classad_env){.now_s = time(NULL)});
}

/* Undefined unless the text computes to a finite number. */
static struct classad_value number_of(struct classad_context *context, const char *text)
{
    int64_t integer = 0;
    if (g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &integer, NULL))
        return classad_integer(integer);
    struct error ignored;
    OWNED(classad_expr) *expr = evaluate_parse(context, text, &ignored);
    struct classad_value value = evaluate_alone(expr);
    return isfinite(classad_number_or(value, NAN)) ? value : CLASSAD_UNDEFINED_VALUE;
}

bool evaluate_real(struct classad_context *context, const char *text, double *real,
                   struct error *err)
{
    struct classad_value value = number_of(context, text);
    *real = classad_number_or(value, 0);
    return classad_is_number(value) || error_set(err, "\"%.200s\" is not a number", text);
}

bool evaluate_integer(struct classad_context *context, const char *text, int64_t *integer,
                      struct error *err)
{
    struct classad_value value = number_of(context, text);
    if (!classad_is_number(value))
        return error_set(err, "\"%.200s\" is not a number", text);
    if (value.type == CLASSAD_REAL && fabs(value.real) >= 0x1p63)
        return error_set(err, "\"%.200s\" is too large", text);
    *integer = value.type == CLASSAD_REAL ? (int64_t)value.real : value.integer;
    return true;
}

bool evaluate_boolean(struct classad_context *context, const char *text, bool *truth,
                      struct error *err)
{
    if (text_boolean(text, truth))
        return true;
    struct classad_value value = number_of(context, text);
    *truth = classad_is_true(value);
    return classad_is_number(value) || error_set(err, "\"%.200s\" is not true or false", text);
}
