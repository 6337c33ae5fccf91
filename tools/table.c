#include "tools/table.h"

#include <stdio.h>

enum {
    MEASURED_ROWS = 1000,
    WIDEST_PADDING = 80, /* one huge cell does not push all other rows aside */
};

struct column {
    bool right_aligned;
    int width;
};

struct cell {
    char *text;
    int width;
};

struct table {
    const char *separator;
    GArray *columns;
    GArray *cells; /* not yet printed, the headings first */
    enum colour next_colour;
    bool streaming;
};

char *printable_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        g_string_append_unichar(out, g_unichar_isprint(character) ? character : '?');
    }
    return g_string_free(out, false);
}

static int display_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

static struct column *column_of_cell(const struct table *table, size_t index)
{
    return &g_array_index(table->columns, struct column, index % table->columns->len);
}

static void cell_clear(void *cell)
{
    g_free(((struct cell *)cell)->text);
}

static void add_cell(struct table *table, struct cell cell)
{
    struct column *column = column_of_cell(table, table->cells->len);
    if (cell.width <= WIDEST_PADDING)
        column->width = MAX(column->width, cell.width);
    g_array_append_val(table->cells, cell);
    table->next_colour = COLOUR_PLAIN;
}

static void add_text(struct table *table, const char *text)
{
    g_autofree char *printable = printable_text(text);
    GString *coloured = g_string_new(NULL);
    colour_append(coloured, table->next_colour, printable);
    add_cell(table, (struct cell){g_string_free(coloured, false), display_width(printable)});
}

struct table *table_create(const char *headings, const char *separator)
{
    struct table *table = g_new(struct table, 1);
    *table = (struct table){
        .separator = separator,
        .columns = g_array_new(false, false, sizeof(struct column)),
        .cells = g_array_new(false, false, sizeof(struct cell)),
    };
    g_array_set_clear_func(table->cells, cell_clear);
    g_auto(GStrv) words = g_strsplit(headings, " ", -1);
    for (char **word = words; *word; word++)
        table_add_column(table, *word + (**word == '>'), **word == '>');
    return table;
}

void table_add_column(struct table *table, const char *heading, bool right_aligned)
{
    struct column column = {.right_aligned = right_aligned};
    g_array_append_val(table->columns, column);
    table_colour(table, COLOUR_BOLD);
    add_text(table, heading);
}

static void flush_if_due(struct table *table)
{
    if (table->cells->len == table->columns->len * (table->streaming ? 1 : MEASURED_ROWS))
        table_flush(table);
}

void table_add(struct table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    add_text(table, text);
    flush_if_due(table);
}

void table_colour(struct table *table, enum colour colour)
{
    table->next_colour = colour;
}

void table_add_drawing(struct table *table, const char *drawing, int width)
{
    add_cell(table, (struct cell){g_strdup(drawing), width});
    flush_if_due(table);
}

static void print_cell(const struct table *table, size_t index)
{
    const struct column *column = column_of_cell(table, index);
    struct cell cell = g_array_index(table->cells, struct cell, index);
    bool last = (index + 1) % table->columns->len == 0;
    int padding = MAX(column->width - cell.width, 0);
    int before = column->right_aligned ? padding : 0;
    int after = last ? 0 : padding - before;
    printf("%*s%s%*s%s", before, "", cell.text, after, "", last ? "\n" : table->separator);
}

void table_flush(struct table *table)
{
    for (size_t i = 0; i < table->cells->len; i++)
        print_cell(table, i);
    g_array_set_size(table->cells, 0);
    table->streaming = true;
}

void table_destroy(struct table *table)
{
    if (!table)
        return;
    g_array_unref(table->columns);
    g_array_unref(table->cells);
    g_free(table);
}
