#include "queue/catalogue/sheet.h"

#include <csv.h>

#include "classad/files/input.h"

enum {
    ROW_LIMIT_BYTES = 1 << 20,
    TITLE_LIMIT_LINES = 20,
};

struct sheet {
    FILE *stream;
    struct origin at;  /* of `line` */
    GString *line;     /* with a newline, whatever ended it */
    bool line_has_end; /* in the file */
    struct csv_parser parser;
    GPtrArray *cells;
    bool row_has_ended;
    struct header *header;
    struct error *err;
};

static void sheet_clear(struct sheet *sheet)
{
    g_string_free(sheet->line, true);
    g_ptr_array_unref(sheet->cells);
    csv_free(&sheet->parser);
}

static void skip_line_feed(FILE *stream)
{
    int byte = getc_unlocked(stream);
    if (byte != '\n')
        ungetc(byte, stream);
}

/* Leaves the line empty at the end. Files joined by cat have byte order marks in the middle. */
static bool read_line(struct sheet *sheet)
{
    GString *line = g_string_truncate(sheet->line, 0);
    int byte;
    sheet->at.line++;
    while ((byte = getc_unlocked(sheet->stream)) > 0 && byte != '\n' && byte != '\r') {
        if (line->len == ROW_LIMIT_BYTES)
            return error_at(sheet->err, sheet->at, "a line is longer than 1 MiB");
        g_string_append_c(line, (char)byte);
    }
    if (byte == '\r')
        skip_line_feed(sheet->stream);
    if (ferror(sheet->stream))
        return error_errno(sheet->err, "cannot read %s", sheet->at.file);
    if (byte == '\0')
        return error_at(sheet->err, sheet->at,
                        "a NUL byte: this is compressed, a workbook or UTF-16, and only CSV or TSV "
                        "in UTF-8 will do");
    sheet->line_has_end = byte != EOF;
    if (sheet->line_has_end || line->len > 0)
        g_string_append_c(line, '\n');
    if (g_str_has_prefix(line->str, BYTE_ORDER_MARK))
        g_string_erase(line, 0, strlen(BYTE_ORDER_MARK));
    return true;
}

static void on_cell(void *text, size_t length, void *arg)
{
    struct sheet *sheet = arg;
    g_ptr_array_add(sheet->cells, g_strstrip(g_strndup(length ? text : "", length)));
}

static void on_row_end(UNUSED int byte, void *arg)
{
    ((struct sheet *)arg)->row_has_ended = true;
}

static void parse(struct sheet *sheet, const char *text)
{
    csv_parse(&sheet->parser, text, strlen(text), on_cell, on_row_end, sheet);
}

static void begin_row(struct sheet *sheet)
{
    g_ptr_array_set_size(sheet->cells, 0);
    sheet->row_has_ended = false;
}

static void split_alone(struct sheet *sheet, const char *line, char separator)
{
    begin_row(sheet);
    csv_set_delim(&sheet->parser, separator);
    parse(sheet, line);
    csv_fini(&sheet->parser, on_cell, on_row_end, sheet);
}

static size_t count_cells(const struct sheet *sheet, bool (*counts)(const char *cell))
{
    size_t count = 0;
    for (size_t i = 0; i < sheet->cells->len; i++)
        count += counts(sheet->cells->pdata[i]);
    return count;
}

static bool is_heading(const char *cell)
{
    return column_headed(cell) != DATA_COLUMN_COUNT;
}

static bool is_filled(const char *cell)
{
    return *cell != '\0';
}

/* The one that makes a header of the line, or else NUL. */
static char find_separator(struct sheet *sheet)
{
    for (const char *separator = "\t,;|"; *separator; separator++) {
        split_alone(sheet, sheet->line->str, *separator);
        if (count_cells(sheet, is_heading) >= 2)
            return *separator;
    }
    return '\0';
}

/* Sorting a listing can leave rows above its header, and those must not pass for a title. */
static bool check_title(struct sheet *sheet, const GPtrArray *lines, char separator)
{
    size_t full = MIN(count_cells(sheet, is_filled), 3);
    for (int i = 0; i < (int)lines->len; i++) {
        const char *line = lines->pdata[i];
        split_alone(sheet, line, separator);
        if (*line != '#' && count_cells(sheet, is_filled) >= full)
            return error_at(sheet->err, (struct origin){sheet->at.file, i + 1},
                            "a row comes before the header, which is on line %d", sheet->at.line);
    }
    return true;
}

static bool read_header(struct sheet *sheet)
{
    g_autoptr(GPtrArray) title = g_ptr_array_new_with_free_func(g_free);
    while (title->len <= TITLE_LIMIT_LINES) {
        if (!read_line(sheet))
            return false;
        char separator = find_separator(sheet);
        if (separator)
            return header_read(sheet->header, sheet->cells, sheet->at, sheet->err) &&
                   check_title(sheet, title, separator);
        g_ptr_array_add(title, g_strdup(sheet->line->str));
    }
    return error_at(sheet->err, (struct origin){sheet->at.file, 1},
                    "there is no header such as \"file,size,machine\" or \"machine,rack\", with "
                    "commas, tabs or semicolons");
}

/* From the line in hand, and further ones while a quote is open. */
static bool read_cells(struct sheet *sheet)
{
    struct origin at = sheet->at;
    begin_row(sheet);
    for (size_t bytes = 0; sheet->line->len > 0 && bytes <= ROW_LIMIT_BYTES;) {
        bytes += sheet->line->len;
        parse(sheet, sheet->line->str);
        if (sheet->row_has_ended)
            return true;
        if (!read_line(sheet))
            return false;
    }
    return error_at(sheet->err, at, "a quote is never closed");
}

static bool is_remark(const struct sheet *sheet)
{
    const char *line = sheet->line->str;
    return line[0] == '#' &&
           (line[1] == ' ' || !strchr(line, csv_get_delim((struct csv_parser *)&sheet->parser)));
}

/* A size that is a number, as nearly all are, settles it cheaply. */
static bool repeats_header(const struct sheet *sheet, const struct listed_row *row)
{
    return !g_ascii_isdigit(*row->cells[COLUMN_SIZE]) && count_cells(sheet, is_heading) >= 2;
}

static bool take_row(struct sheet *sheet, row_visitor *visit, void *arg)
{
    struct listed_row row = {.at = sheet->at};
    bool has_hash = sheet->line->str[0] == '#';
    if (!read_cells(sheet))
        return false;
    GPtrArray *cells = sheet->cells;
    bool is_cut_short = !sheet->line_has_end && cells->len < sheet->header->width;
    while (cells->len > 0 && !is_filled(cells->pdata[cells->len - 1]))
        g_ptr_array_remove_index(cells, cells->len - 1);
    for (enum data_column column = 0; column < DATA_COLUMN_COUNT; column++) {
        int place = sheet->header->place[column];
        bool is_there = place >= 0 && place < (int)cells->len;
        row.cells[column] = is_there ? column_value(column, cells->pdata[place]) : "";
    }
    if (repeats_header(sheet, &row))
        return header_read(sheet->header, cells, row.at, sheet->err);
    if (has_hash)
        return error_at(sheet->err, row.at,
                        "is this a row or a remark? Quote the value, or put a blank after the #");
    if (is_cut_short && cells->len > 0)
        return error_at(sheet->err, row.at, "the listing ends in the middle of a row");
    if (cells->len > sheet->header->width)
        return error_at(
            sheet->err, row.at,
            "%u cells under %zu headings: a value that holds the separator needs quotes",
            cells->len, sheet->header->width);
    if (cells->len > 0 && header_has(sheet->header, COLUMN_FILE) && !*row.cells[COLUMN_FILE] &&
        !listed_row_is_total(&row))
        return error_at(sheet->err, row.at, "the row names no file");
    return visit(arg, &row, sheet->err);
}

bool sheet_read(FILE *stream, const char *name, struct header *header, row_visitor *visit,
                void *arg, struct error *err)
{
    __attribute__((cleanup(sheet_clear))) struct sheet sheet = {
        .stream = stream,
        .at.file = name,
        .line = g_string_new(NULL),
        .cells = g_ptr_array_new_with_free_func(g_free),
        .header = header,
        .err = err,
    };
    csv_init(&sheet.parser, CSV_REPALL_NL);
    if (!read_header(&sheet))
        return false;
    while (read_line(&sheet)) {
        if (sheet.line->len == 0)
            return true;
        if (!is_remark(&sheet) && !take_row(&sheet, visit, arg))
            return false;
    }
    return false;
}
