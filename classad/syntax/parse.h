/* parse.h: one parse in progress, shared by the scanner and the grammar.
 *
 * Every node that they make is held, if need be in `made`, until the parse ends, so no rule frees
 * anything. */
#pragma once

#include "classad/syntax/node.h"

struct parse {
    struct classad_context *context;
    enum classad_syntax syntax;
    const char *text;
    size_t length;
    size_t token_start; /* offsets into `text` */
    size_t scanned;
    bool after_operand; /* a minus is then an operator, not a number's sign */
    GString *quoted;    /* the string or name being read; NULL until there is one */
    GPtrArray *made;
    GPtrArray *pending; /* the elements of the lists, calls and records that are still open */
    struct classad_expr *result;
    struct classad_error *err;
    bool failed;
};

/* Records the first fault, at the current token. */
void classad_parse_fail(struct parse *parse, const char *format, ...) G_GNUC_PRINTF(2, 3);
void classad_parse_fail_unexpected(struct parse *parse);

struct classad_expr *classad_parse_literal(struct parse *parse, struct classad_value value);
struct classad_expr *classad_parse_name(struct parse *parse, const char *text, size_t length);

/* `name` is a NAME node or NULL; so are the children that a kind does not have. The result is
 * NULL, and the parse failed, if it would be too deep. */
struct classad_expr *classad_parse_node(struct parse *parse, enum node_kind kind,
                                        enum classad_operator op, struct classad_expr *name,
                                        struct classad_expr *first, struct classad_expr *second,
                                        struct classad_expr *third);

/* The same, over the last `count` pending elements. */
struct classad_expr *classad_parse_close(struct parse *parse, enum node_kind kind,
                                         struct classad_expr *name, size_t count);

/* In the scanner's file: runs the grammar over the text. */
void classad_parse_run(struct parse *parse);
