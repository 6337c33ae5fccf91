/* line_cache.h: what text seen lately was found to mean.
 *
 * Most lines of a dump occur in an earlier ad too, and cost one look-up here instead of a
 * parse. The cache is small, takes a line when it comes a second time, and is emptied when full. */
#pragma once

#include "classad/ad.h"

enum line_kind {
    LINE_LONG,        /* name = expression */
    LINE_EXACT,       /* the same in new syntax, or a name alone */
    LINE_JSON_NAME,   /* a string before a colon */
    LINE_JSON_SCALAR, /* any other string, or a number or word */
};

/* Gives references to the name and the expression, or NULL for one that the kind lacks. On
 * failure it gives none, and `err->line` does not matter. */
typedef bool line_parser(struct classad_context *context, const char *text, size_t length,
                         struct classad_attribute *meaning, struct classad_error *err);

/* What `parse` makes of the text. It lasts until the next call; NULL on failure. */
const struct classad_attribute *line_cache_parse(struct classad_context *context,
                                                 enum line_kind kind, const char *text,
                                                 size_t length, line_parser *parse,
                                                 struct classad_error *err);
