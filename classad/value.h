/* value.h: what an expression evaluates to.
 *
 * Values are small and copied freely. One that holds a string, list or record borrows it from
 * the ads it came from or from the evaluation that made it: see classad_eval(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum classad_type {
    CLASSAD_UNDEFINED,
    CLASSAD_ERROR,
    CLASSAD_BOOLEAN,
    CLASSAD_INTEGER,
    CLASSAD_REAL,
    CLASSAD_STRING,
    CLASSAD_ABSTIME,
    CLASSAD_RELTIME,
    CLASSAD_LIST,
    CLASSAD_RECORD,
};

/* Any bytes but NUL, followed by a NUL. */
struct classad_string {
    const char *text;
    uint32_t length;
    uint32_t folded_hash; /* the same for strings that differ only in ASCII letter case */
};

struct classad;
struct classad_expr;

/* An ad, and where it stands: names that it lacks are sought in `enclosing`. */
struct classad_scope {
    const struct classad *ad;
    const struct classad_scope *enclosing; /* NULL for MY and TARGET themselves */
    const struct classad_scope *target;    /* NULL if there is no other ad */
};

/* A list that was written out holds unevaluated `exprs`; one that a function made, `values`. */
struct classad_list {
    size_t count;
    struct classad_expr *const *exprs;
    const struct classad_scope *scope;
    struct classad_value *values;
};

struct classad_value {
    enum classad_type type;
    int32_t utc_offset_s; /* ABSTIME: east of Greenwich; otherwise 0 */
    union {
        int64_t integer; /* INTEGER; BOOLEAN as 0 or 1; ABSTIME as Unix time */
        double real;     /* REAL; RELTIME in seconds */
        const struct classad_string *string;
        const struct classad_list *list;
        const struct classad_scope *record;
    };
};

#define CLASSAD_UNDEFINED_VALUE ((struct classad_value){.type = CLASSAD_UNDEFINED})
#define CLASSAD_ERROR_VALUE ((struct classad_value){.type = CLASSAD_ERROR})

static inline struct classad_value classad_boolean(bool truth)
{
    return (struct classad_value){.type = CLASSAD_BOOLEAN, .integer = truth};
}

static inline struct classad_value classad_integer(int64_t integer)
{
    return (struct classad_value){.type = CLASSAD_INTEGER, .integer = integer};
}

static inline struct classad_value classad_real(double real)
{
    return (struct classad_value){.type = CLASSAD_REAL, .real = real};
}

/* Booleans count as numbers, as they do in arithmetic. */
static inline bool classad_is_number(struct classad_value value)
{
    return value.type >= CLASSAD_BOOLEAN && value.type <= CLASSAD_REAL;
}

/* `otherwise` unless the value is a number. */
static inline double classad_number_or(struct classad_value value, double otherwise)
{
    if (!classad_is_number(value))
        return otherwise;
    return value.type == CLASSAD_REAL ? value.real : (double)value.integer;
}

/* True, or a number other than zero: what a match needs of Requirements. */
static inline bool classad_is_true(struct classad_value value)
{
    return classad_number_or(value, 0) != 0;
}

/* Equality that ignores ASCII letter case, as for attribute names and `==`. */
bool classad_string_same_folded(const struct classad_string *a, const struct classad_string *b);
