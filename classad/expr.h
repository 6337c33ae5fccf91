/* expr.h: expressions, which are immutable, interned and counted.
 *
 * Two expressions of one context are written alike exactly if they are the same pointer. Every
 * function here that returns an expression gives the caller a reference to release. */
#pragma once

#include "classad/context.h"
#include "classad/value.h"

enum {
    CLASSAD_MAX_EXPR_BYTES = 4 << 20,
    CLASSAD_MAX_EXPR_DEPTH = 10000, /* each operator of a chain such as a || b || c is a level */
};

enum classad_syntax {
    CLASSAD_SYNTAX_NEW,  /* strings take C-like escapes */
    CLASSAD_SYNTAX_LONG, /* of -long ads, configuration and submit files: only \" is an escape */
};

/* All of `text` must be one expression. NULL on failure. */
struct classad_expr *classad_parse(struct classad_context *context, const char *text, size_t length,
                                   enum classad_syntax syntax, struct classad_error *err);

/* For text that is part of the program: new syntax, and a fault in it is fatal. */
struct classad_expr *classad_parse_builtin(struct classad_context *context, const char *text);

/* An expression that gives `value` back, for any type. */
struct classad_expr *classad_expr_from_value(struct classad_context *context,
                                             struct classad_value value);
struct classad_expr *classad_expr_from_text(struct classad_context *context, const char *text);

/* Both accept NULL. */
struct classad_expr *classad_expr_retain(const struct classad_expr *expr);
void classad_expr_release(struct classad_expr *expr);
DEFINE_OWNED(classad_expr, classad_expr_release)

/* The value of a plain literal, which lasts as long as `expr`; NULL for anything else. */
const struct classad_value *classad_expr_literal(const struct classad_expr *expr);

enum classad_chain {
    CLASSAD_CHAIN_AND, /* a && b && c */
    CLASSAD_CHAIN_SUM, /* a + b + c */
};

/* `(expr) && (link)` or the like, or just `expr` if it is such a chain and has that link already.
 * NULL if the result would be too deep. */
struct classad_expr *classad_expr_chain(const struct classad_expr *expr, enum classad_chain chain,
                                        const struct classad_expr *link);

enum classad_trait {
    CLASSAD_READS_CLOCK = 1 << 0,
    CLASSAD_READS_ANY_NAME = 1 << 1, /* through eval(), TARGET[name] and the like */
    CLASSAD_VARIES = 1 << 2,         /* random(), or an answer from the host */
};

/* What the compiler found that an expression can read, not following attributes. The names are
 * distinct, in order of appearance, and without their scope: TARGET.x and MY.x are both x. */
struct classad_dependencies {
    unsigned traits;
    size_t count;
    const struct classad_string **names;
};

/* The result lasts as long as `expr`. */
const struct classad_dependencies *classad_expr_dependencies(const struct classad_expr *expr);
