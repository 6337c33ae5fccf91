/* print.h: expressions and values as text. */
#pragma once

#include "classad/ad.h"

enum classad_style {
    CLASSAD_STYLE_NEW,   /* as HTCondor prints new syntax: "a\n", 1.500000000000000E+00, `is` */
    CLASSAD_STYLE_LONG,  /* as it prints long form: strings as they are, 1.5, `=?=` */
    CLASSAD_STYLE_EXACT, /* new syntax on one line that parses back with nothing lost */
};

/* Each appends to `out`. */
void classad_print(GString *out, const struct classad_expr *expr, enum classad_style style);
void classad_print_value(GString *out, struct classad_value value, enum classad_style style);

/* [ a = 1; b = 2 ] */
void classad_print_record(GString *out, const struct classad *ad, enum classad_style style);

/* The name as it is, or in single quotes if it would not scan as one. */
void classad_print_name(GString *out, const struct classad_string *name);
