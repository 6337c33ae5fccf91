#include "tools/pool/autoformat.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "classad/eval.h"
#include "classad/print.h"
#include "tools/pool/pattern.h"
#include "tools/pool/session.h"
#include "tools/table.h"

struct column {
    const char *text;
    struct classad_expr *expr; /* NULL for the job's id */
    const char *modifiers;     /* of its -af; NULL if it has a pattern instead */
    struct pattern pattern;
};

struct autoformat {
    GArray *columns;
    const char *layout;  /* the modifiers of the last -af; NULL if there are only patterns */
    struct table *table; /* if there are headings */
    bool on_terminal;    /* elsewhere a script reads the values, and wants them exactly */
};

static bool has(const char *modifiers, char modifier)
{
    return modifiers && strchr(modifiers, modifier);
}

static const char *separator(const char *layout)
{
    if (!layout)
        return "";
    if (has(layout, 'n'))
        return has(layout, 'g') ? "\n" : has(layout, 't') ? "\n\t" : "\n ";
    if (has(layout, ','))
        return has(layout, 'g') ? "," : has(layout, 't') ? ",\t" : ", ";
    return has(layout, 't') ? "\t" : has(layout, 'g') ? "" : " ";
}

static struct column *column_at(const struct autoformat *format, size_t index)
{
    return &g_array_index(format->columns, struct column, index);
}

static void column_clear(void *arg)
{
    struct column *column = arg;
    classad_expr_release(column->expr);
    pattern_clear(&column->pattern);
}

static struct column *add_column(struct autoformat *format, const char *text, const char *modifiers)
{
    struct column column = {.text = text, .modifiers = modifiers};
    g_array_append_val(format->columns, column);
    return column_at(format, format->columns->len - 1);
}

static bool add_automatic(struct autoformat *format, struct classad_context *context,
                          const struct option_use *use, bool of_jobs, struct error *err)
{
    format->layout = use->modifiers;
    if (of_jobs && has(use->modifiers, 'j'))
        add_column(format, "ID", use->modifiers);
    for (size_t i = 0; i < use->count; i++) {
        struct column *column = add_column(format, use->values[i], use->modifiers);
        if (!(column->expr = argument_expression(context, column->text, err)))
            return false;
    }
    return true;
}

static bool add_patterned(struct autoformat *format, struct classad_context *context,
                          const struct option_use *use, struct error *err)
{
    struct column *column = add_column(format, use->values[1], NULL);
    return pattern_parse(&column->pattern, use->values[0], err) &&
           (column->expr = argument_expression(context, column->text, err));
}

static void add_headings(struct autoformat *format)
{
    format->table = table_create("", separator(format->layout));
    for (size_t i = 0; i < format->columns->len; i++)
        table_add_column(format->table, column_at(format, i)->text, false);
}

static bool add_columns(struct autoformat *format, struct classad_context *context,
                        const struct arguments *arguments, bool of_jobs, struct error *err)
{
    bool has_headings = false;
    EACH_OPTION_USE(use, arguments) {
        bool is_automatic = g_str_equal(use->name, "autoformat");
        has_headings |= is_automatic && has(use->modifiers, 'h');
        if ((is_automatic && !add_automatic(format, context, use, of_jobs, err)) ||
            (g_str_equal(use->name, "format") && !add_patterned(format, context, use, err)))
            return error_wrap(err, NOWHERE, "--%s", use->name);
    }
    if (has_headings)
        add_headings(format);
    return true;
}

struct autoformat *autoformat_create(struct classad_context *context,
                                     const struct arguments *arguments, bool of_jobs,
                                     struct error *err)
{
    struct autoformat *format = g_new(struct autoformat, 1);
    *format = (struct autoformat){g_array_new(false, false, sizeof(struct column)),
                                  .on_terminal = isatty(STDOUT_FILENO)};
    g_array_set_clear_func(format->columns, column_clear);
    if (!add_columns(format, context, arguments, of_jobs, err))
        g_clear_pointer(&format, autoformat_destroy);
    return format;
}

void autoformat_destroy(struct autoformat *format)
{
    if (!format)
        return;
    g_array_unref(format->columns);
    table_destroy(format->table);
    g_free(format);
}

void autoformat_narrow(const struct autoformat *format, struct query_message *query)
{
    query_add_attributes(query, "ClusterId ProcId");
    for (size_t i = 0; i < format->columns->len; i++) {
        const struct classad_expr *expr = column_at(format, i)->expr;
        const struct classad_dependencies *reads = expr ? classad_expr_dependencies(expr) : NULL;
        if (reads && reads->traits & CLASSAD_READS_ANY_NAME) {
            g_ptr_array_set_size(query->attributes, 0);
            return;
        }
        for (size_t j = 0; reads && j < reads->count; j++)
            g_ptr_array_add(query->attributes, g_strdup(reads->names[j]->text));
    }
}

static bool is_attribute(const struct column *column)
{
    const struct classad_dependencies *reads = classad_expr_dependencies(column->expr);
    return reads->count == 1 && g_ascii_strcasecmp(reads->names[0]->text, column->text) == 0;
}

static struct classad_value value_of(const struct column *column, const struct classad *ad)
{
    return classad_eval(column->expr, (struct classad_env){.my = ad, .now_s = time(NULL)});
}

/* An attribute's expression if the column is just its name, and otherwise the column's own. */
static void append_unevaluated(GString *out, const struct column *column, const struct classad *ad)
{
    const struct classad_expr *expr =
        is_attribute(column) ? classad_get(ad, column->text) : column->expr;
    if (expr)
        classad_print(out, expr, CLASSAD_STYLE_LONG);
    else
        g_string_append(out, "undefined");
}

/* As one of the conversions s, v, V, r and R shows it. False if that shows nothing: `s` wants a
 * string, but makes do with the expression of an attribute that exists. */
static bool append_text(GString *out, const struct column *column, char conversion,
                        const struct classad *ad)
{
    struct classad_value value = value_of(column, ad);
    if (value.type == CLASSAD_STRING && strchr("sv", conversion))
        g_string_append(out, value.string->text);
    else if (strchr("vV", conversion))
        classad_print_value(out, value, CLASSAD_STYLE_LONG);
    else if (conversion != 's' || (is_attribute(column) && classad_get(ad, column->text)))
        append_unevaluated(out, column, ad);
    else
        return false;
    return true;
}

/* NULL if there is nothing to show. */
static char *text_of(const struct autoformat *format, const struct column *column, char conversion,
                     const struct classad *ad)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!append_text(text, column, conversion, ad))
        return NULL;
    return format->on_terminal ? printable_text(text->str) : g_strdup(text->str);
}

static void append_patterned(GString *out, const struct autoformat *format,
                             const struct column *column, const struct classad *ad)
{
    const struct pattern *pattern = &column->pattern;
    if (pattern_is_numeric(pattern)) {
        pattern_fill_number(pattern, value_of(column, ad), out);
        return;
    }
    g_autofree char *text =
        pattern->conversion ? text_of(format, column, pattern->conversion, ad) : NULL;
    pattern_fill_text(pattern, text, out);
}

static void append_automatic(GString *out, const struct autoformat *format,
                             const struct column *column, const struct classad *ad)
{
    const char *modifiers = column->modifiers;
    if (has(modifiers, 'l') && !format->table)
        g_string_append_printf(out, "%s = ", column->text);
    if (!column->expr) {
        g_string_append_printf(out, "%d.%d", job_id_of(ad).cluster, job_id_of(ad).proc);
        return;
    }
    const char *conversion = has(modifiers, 'r') ? "r" : has(modifiers, 'V') ? "V" : "v";
    g_autofree char *text = text_of(format, column, *conversion, ad);
    g_string_append(out, text);
}

void autoformat_print(struct autoformat *format, const struct classad *ad)
{
    g_autoptr(GString) out = g_string_new(has(format->layout, 'g') ? "\n" : "");
    for (size_t i = 0; i < format->columns->len; i++) {
        const struct column *column = column_at(format, i);
        if (format->table)
            g_string_truncate(out, 0);
        else if (i > 0)
            g_string_append(out, separator(format->layout));
        (column->modifiers ? append_automatic : append_patterned)(out, format, column, ad);
        if (format->table)
            table_add(format->table, "%s", out->str);
    }
    if (!format->table)
        printf("%s%s", out->str, format->layout ? "\n" : "");
}

void autoformat_finish(struct autoformat *format)
{
    if (format->table)
        table_flush(format->table);
}
