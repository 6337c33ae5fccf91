/* pattern.h: the printf-like pattern of -format: text with backslash escapes, around at most one
 * conversion. docs/commands.md lists the conversions. */
#pragma once

#include "classad/ad.h"
#include "common/error.h"

struct pattern {
    char *before, *after;
    char *layout;    /* "%-8.2": the flags, width and precision */
    char conversion; /* or 0 */
    int width;
};

/* Clear it even after a failure. */
bool pattern_parse(struct pattern *pattern, const char *text, struct error *err);
void pattern_clear(struct pattern *pattern);

/* Whether the conversion takes a number, and not a text. */
bool pattern_is_numeric(const struct pattern *pattern);

/* Each appends the whole pattern, filled in. A value that is no number, or a NULL text, leaves out
 * all but blanks of the conversion's width. */
void pattern_fill_number(const struct pattern *pattern, struct classad_value value, GString *out);
void pattern_fill_text(const struct pattern *pattern, const char *text, GString *out);
