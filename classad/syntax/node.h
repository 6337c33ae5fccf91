/* node.h: the inside of an expression.
 *
 * Every node is interned, so an expression is a graph that shares all its equal parts with every
 * other: a million ranks that each mention Rack == "r7" hold one copy of it.
 *
 * A node is found through its string if it is no more than that, through a child whose `heir` it
 * is, or else in the context's registry. A new expression's nodes mostly have a child that is new
 * too, and so never touch the registry, which is too large for the processor's caches. */
#pragma once

#include "classad/ad.h"
#include "classad/syntax/operator.h"

enum node_kind {
    NODE_LITERAL,
    NODE_NAME,        /* name */
    NODE_ROOT_NAME,   /* .name */
    NODE_SELECT,      /* child.name */
    NODE_SUBSCRIPT,   /* child[child] */
    NODE_PARENS,      /* (child), kept for printing */
    NODE_UNARY,       /* op child */
    NODE_BINARY,      /* child op child */
    NODE_CONDITIONAL, /* child ? child : child */
    NODE_CALL,        /* name(children) */
    NODE_LIST,        /* { children } */
    NODE_RECORD,      /* [ name = child; ... ], the children being NAME nodes and values in turn */
};

struct classad_program;

struct classad_expr {
    struct classad_context *context;
    struct classad_program *program; /* compiled on first use */
    struct classad_expr *heir;       /* one of its parents, or NULL */
    uint32_t references;
    uint32_t hash;
    uint8_t kind : 7; /* enum node_kind */
    uint8_t had_registered_parent : 1;
    uint8_t op; /* enum classad_operator */
    uint16_t depth;
    uint32_t size; /* nodes, counting shared ones each time */
    union {
        struct classad_value literal;
        struct {
            union {
                const struct classad_string *name;
                struct classad *record;
            };
            size_t count;
        };
    };
    struct classad_expr *children[];
};

/* Each returns a reference, and borrows its arguments. `name` must be interned, or NULL. */
struct classad_expr *classad_node(struct classad_context *context, enum node_kind kind,
                                  enum classad_operator op, const struct classad_string *name,
                                  struct classad_expr *const *children, size_t count);
struct classad_expr *classad_node_string(struct classad_context *context, const char *text,
                                         size_t length);
struct classad_expr *classad_node_record(const struct classad *ad);

/* Most lines that differ between ads hold a count, a time or a name, which need no scanner. NULL
 * for any other text, which may yet be an expression. */
struct classad_expr *classad_parse_plain(struct classad_context *context, const char *text,
                                         size_t length);

/* As classad_sorted(), but shorter names first: the order in which a record prints. */
GArray *classad_sorted_by_length(const struct classad *ad);

/* A job's expressions are seldom in any cache. This has the processor fetch several nodes at once,
 * where a walk would wait for each in turn. */
void classad_node_prefetch(const struct classad_expr *expr);

/* The expression inside any parentheses. */
static inline const struct classad_expr *classad_node_bare(const struct classad_expr *expr)
{
    while (expr->kind == NODE_PARENS)
        expr = expr->children[0];
    return expr;
}
