/* transform.h: a JOB_TRANSFORM_<name>, as a list of steps. queue/transformer.h carries it out.
 *
 * Both of HTCondor's notations end up here: statements such as `SET Attr expr`, whose macros are
 * expanded anew for each job, and the older record of set_Attr and the like. */
#pragma once

#include "classad/expr.h"
#include "common/config/config.h"

/* What $STRING(MY.x), $INT(MY.x) and $REAL(MY.x) are rewritten to ask for in place of MY.x. */
#define TRANSFORM_VALUE_PREFIX "MY.VALUE."

enum transform_verb {
    TRANSFORM_MACRO,        /* name = text */
    TRANSFORM_EVALMACRO,    /* name, expression */
    TRANSFORM_SET,          /* the same */
    TRANSFORM_DEFAULT,      /* the same */
    TRANSFORM_EVALSET,      /* the same */
    TRANSFORM_COPY,         /* name or pattern, new name */
    TRANSFORM_RENAME,       /* the same */
    TRANSFORM_DELETE,       /* name or pattern */
    TRANSFORM_REQUIREMENTS, /* expression: unless it was true at the start, all is undone */
    TRANSFORM_IF,           /* goes to `target` unless the text holds as a condition */
    TRANSFORM_JUMP,         /* goes to `target` */
};

struct transform_step {
    enum transform_verb verb;
    struct origin origin;
    char *name;                /* NULL if the verb has none, or there is a pattern */
    GRegex *pattern;           /* or NULL */
    char *text;                /* the last argument */
    struct classad_expr *expr; /* the same, if it is an expression with no macro in it */
    size_t target;
};

struct transform {
    char *knob;
    GArray *steps;
    GHashTable *knobs; /* the unexpanded text of those that its macros may name */
};

/* NULL if it has a fault, or asks for something that croft does not do. */
struct transform *transform_read(const struct config *config, const char *knob,
                                 struct classad_context *context, struct error *err);
void transform_destroy(struct transform *transform);
DEFINE_OWNED(transform, transform_destroy)

/* False, with the cause, unless `name` can be an attribute's. */
bool transform_check_name(const char *name, struct error *err);
