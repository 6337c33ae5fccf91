#include "tools/simulator/inputs/feeder_table.h"

#include "common/config/lines.h"
#include "common/config/text.h"
#include "tools/simulator/inputs/feeder_columns.h"
#include "tools/simulator/inputs/feeder_files.h"
#include "tools/simulator/inputs/notation.h"
#include "tools/simulator/inputs/source.h"

#define RACF_HEADER "Queue num_idle avg_runtime splay racf weight_string"

/* So little that a table which speaks only of cores is held back by nothing else. */
enum {
    DEFAULT_MEMORY_MIB = 128,
    DEFAULT_DISK_KIB = 1024,
};

/* A comment may speak of columns too; a header is made of little else. */
static bool is_header(char **words)
{
    guint known = 0;
    bool names_required = false;
    for (char **word = words; *word; word++) {
        const struct column *column = feeder_column_named(*word);
        known += column != NULL;
        names_required |= column && column->required;
    }
    return names_required && known >= 3 && 2 * known > g_strv_length(words);
}

static size_t field_length(const char *text, const struct column *column, bool is_last)
{
    if (!column->is_expression)
        return strcspn(text, BLANKS);
    return notation_expression_length(text, is_last ? "#" : BLANKS);
}

static bool is_over(const char *rest)
{
    return !*rest || *rest == '#';
}

static bool read_fields(struct draft *draft, char **headings, const char *rest, struct error *err)
{
    for (char **heading = headings; *heading; heading++) {
        if (is_over(rest))
            return error_set(err, "this row has %td of %u fields, and ends before %s",
                             heading - headings, g_strv_length(headings), *heading);
        const struct column *column = feeder_column_named(*heading);
        size_t length = field_length(rest, column, !heading[1]);
        g_autofree char *text = text_trimmed(rest, length);
        draft->heading = *heading;
        if ((column->required || !g_str_equal(text, "-")) && !column->read(draft, text, err))
            return error_wrap(err, NOWHERE, "%s", *heading);
        rest = text_skip_blanks(rest + length);
    }
    return is_over(rest) ||
           error_set(err, "\"%.80s\" is left over after the %u columns; the header must name each",
                     rest, g_strv_length(headings));
}

static int64_t size_for(struct size size, int64_t cores)
{
    return size.per_core ? size.units * cores : size.units;
}

static struct classad *template_create(const struct draft *draft, int64_t cores)
{
    const char *queue = draft->row->queue;
    struct classad *ad = source_plain_job(classad_context_of(draft->attributes),
                                          draft->user ? draft->user : "feeder",
                                          text_same(queue, "<none>") ? NULL : queue);
    classad_update(ad, draft->attributes);
    classad_set_integer(ad, "RequestCpus", cores);
    classad_set_integer(ad, "RequestMemory", size_for(draft->memory_mib, cores));
    classad_set_integer(ad, "RequestDisk", size_for(draft->disk_kib, cores));
    return ad;
}

static void complete_row(const struct draft *draft)
{
    struct feeder_row *row = draft->row;
    if (row->windows->len == 0)
        g_array_append_vals(row->windows, &(struct window){0, NEVER}, 1);
    if (draft->cores->len == 0)
        g_array_append_vals(draft->cores, &(int64_t){1}, 1);
    const int64_t *cores = (const int64_t *)draft->cores->data;
    for (guint i = 0; i < draft->cores->len; i++) {
        guint first = 0;
        while (cores[first] != cores[i])
            first++;
        g_ptr_array_add(row->choices, first < i ? classad_retain(row->choices->pdata[first])
                                                : template_create(draft, cores[i]));
    }
}

static bool read_row(struct classad_context *context, char **headings, const char *line,
                     struct feeder_row *row, struct error *err)
{
    OWNED(classad) *attributes = classad_create(context);
    g_autoptr(GString) requirements = g_string_new(NULL);
    g_autoptr(GArray) cores = g_array_new(false, false, sizeof(int64_t));
    struct draft draft = {
        .row = row,
        .attributes = attributes,
        .requirements = requirements,
        .cores = cores,
        .memory_mib = {.units = DEFAULT_MEMORY_MIB},
        .disk_kib = {.units = DEFAULT_DISK_KIB},
    };
    bool read = notation_check_line(line, err) && read_fields(&draft, headings, line, err) &&
                feeder_columns_finish(&draft, err);
    if (read)
        complete_row(&draft);
    g_free(draft.user);
    return read;
}

struct table {
    struct classad_context *context;
    char **headings;
    GArray *rows;
    int64_t idle_jobs;
    struct library *library;
};

static bool add_row(struct table *table, const char *line, struct origin at, struct error *err)
{
    if (table->rows->len == FEEDER_MAX_ROWS)
        return error_set(err, "there are more than %d rows", FEEDER_MAX_ROWS);
    struct feeder_row row = {
        .choices = classad_array_create(),
        .windows = g_array_new(false, false, sizeof(struct window)),
        .files = feeder_files_default(at),
    };
    bool read = read_row(table->context, table->headings, line, &row, err) &&
                library_add(table->library, &row, err);
    g_array_append_val(table->rows, row);
    table->idle_jobs += row.idle_jobs;
    return read && (table->idle_jobs <= FEEDER_MAX_IDLE ||
                    error_set(err, "the rows keep more than %d jobs idle", FEEDER_MAX_IDLE));
}

static bool read_line(struct table *table, const char *line, struct origin at, struct error *err)
{
    const char *uncommented = line + strspn(line, "#");
    g_autofree char *content = g_strndup(uncommented, strcspn(uncommented, "#"));
    g_auto(GStrv) words = text_split(content, BLANKS);
    if (!is_header(words))
        return *line == '#' || add_row(table, line, at, err);
    g_strfreev(table->headings);
    table->headings = g_steal_pointer(&words);
    return notation_check_line(line, err) && feeder_columns_check(table->headings, err);
}

static void row_clear(void *arg)
{
    struct feeder_row *row = arg;
    g_free(row->queue);
    g_free(row->files.dataset.name);
    g_ptr_array_unref(row->choices);
    g_array_unref(row->windows);
}

static bool read_lines(struct table *table, struct lines *lines, struct error *err)
{
    for (const char *line; (line = lines_next_plain(lines));)
        if (!read_line(table, line, lines_origin(lines), err))
            return notation_place(err, lines_origin(lines));
    return table->rows->len > 0 ||
           error_at(err, (struct origin){lines_origin(lines).file, 0}, "the table has no rows");
}

GArray *feeder_table_read(struct classad_context *context, const char *path, struct error *err)
{
    OWNED(lines) *lines = lines_from_file(path, err);
    if (!lines)
        return NULL;
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct feeder_row));
    g_array_set_clear_func(rows, row_clear);
    OWNED(library) *library = library_create();
    struct table table = {context, text_split(RACF_HEADER, BLANKS), .rows = rows,
                          .library = library};
    bool read = read_lines(&table, lines, err);
    g_strfreev(table.headings);
    return read ? g_steal_pointer(&rows) : NULL;
}
