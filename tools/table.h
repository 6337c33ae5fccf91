/* table.h: aligned columns on stdout, for any number of rows.
 *
 * The first rows are held back to measure the columns. Later ones are printed as they come, and
 * widen a column if they must: nothing is ever cut short. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "classad/owned.h"
#include "tools/colour.h"

struct table;

/* `headings` are separated by blanks; one that starts with ">" aligns its column to the right.
 * `separator` goes between columns, and is borrowed. */
struct table *table_create(const char *headings, const char *separator);

/* One more column, before any cell is added. */
void table_add_column(struct table *table, const char *heading, bool right_aligned);

/* Fills the next cell, row by row, with the printable form of the text. */
void table_add(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Colours the next cell. */
void table_colour(struct table *table, enum colour colour);

/* Fills the next cell with croft's own text, which may have colours, and takes `width` columns. */
void table_add_drawing(struct table *table, const char *drawing, int width);

/* Prints what was held back. */
void table_flush(struct table *table);

void table_destroy(struct table *table);
DEFINE_OWNED(table, table_destroy)

/* Valid UTF-8 with a question mark for whatever could steer a terminal. The caller frees it. */
char *printable_text(const char *text);
