/* sheet.h: the rows of a CSV or TSV file, under the columns that its header names.
 *
 * The header is the first line in which some separator parts two known headings. Passed over are a
 * title above it, empty rows, remarks that begin with '#', and the header when it comes again. */
#pragma once

#include <stdio.h>

#include "queue/catalogue/columns.h"

typedef bool row_visitor(void *arg, const struct listed_row *row, struct error *err);

/* The rows' origins point to `name`. */
bool sheet_read(FILE *stream, const char *name, struct header *header, row_visitor *visit,
                void *arg, struct error *err);
