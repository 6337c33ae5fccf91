#include "tools/pool/autoformat.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "classad/eval.h"
#include "classad/print.h"
#include "tools/pool/session.h"
#include "tools/table.h"

struct autoformat {
    const GPtrArray *texts;
    const char *modifiers;
    GPtrArray *exprs;
    struct table *table; /* if there are headings */
    bool on_terminal;    /* elsewhere a script reads the values, and wants them exactly */
};

static bool has(const struct autoformat *format, char modifier)
{
    return strchr(format->modifiers, modifier) != NULL;
}

static const char *separator(const struct autoformat *format)
{
    if (has(format, 'n'))
        return has(format, 'g') ? "\n" : has(format, 't') ? "\n\t" : "\n ";
    if (has(format, ','))
        return has(format, 'g') ? "," : has(format, 't') ? ",\t" : ", ";
    return has(format, 't') ? "\t" : has(format, 'g') ? "" : " ";
}

static struct table *create_table(const struct autoformat *format)
{
    struct table *table = table_create(has(format, 'j') ? "ID" : "", separator(format));
    for (size_t i = 0; i < format->texts->len; i++)
        table_add_column(table, format->texts->pdata[i], false);
    return table;
}

struct autoformat *autoformat_create(struct classad_context *context, const GPtrArray *texts,
                                     const char *modifiers, struct error *err)
{
    g_autoptr(GPtrArray) exprs =
        g_ptr_array_new_with_free_func((GDestroyNotify)classad_expr_release);
    for (size_t i = 0; i < texts->len; i++) {
        struct classad_expr *expr = argument_expression(context, texts->pdata[i], err);
        if (!expr)
            return NULL;
        g_ptr_array_add(exprs, expr);
    }
    struct autoformat *format = g_new(struct autoformat, 1);
    *format = (struct autoformat){
        .texts = texts,
        .modifiers = modifiers,
        .exprs = g_steal_pointer(&exprs),
        .on_terminal = isatty(STDOUT_FILENO),
    };
    if (has(format, 'h'))
        format->table = create_table(format);
    return format;
}

void autoformat_destroy(struct autoformat *format)
{
    if (!format)
        return;
    g_ptr_array_unref(format->exprs);
    table_destroy(format->table);
    g_free(format);
}

void autoformat_narrow(const struct autoformat *format, struct query_message *query)
{
    query_add_attributes(query, "ClusterId ProcId");
    for (size_t i = 0; i < format->exprs->len; i++) {
        const struct classad_dependencies *reads =
            classad_expr_dependencies(format->exprs->pdata[i]);
        if (reads->traits & CLASSAD_READS_ANY_NAME) {
            g_ptr_array_set_size(query->attributes, 0);
            return;
        }
        for (size_t j = 0; j < reads->count; j++)
            g_ptr_array_add(query->attributes, g_strdup(reads->names[j]->text));
    }
}

/* An attribute's expression if the column is just its name, and otherwise the column's own. */
static void append_unevaluated(GString *out, const struct classad_expr *expr, const char *text,
                               const struct classad *ad)
{
    const struct classad_dependencies *reads = classad_expr_dependencies(expr);
    if (reads->count == 1 && g_ascii_strcasecmp(reads->names[0]->text, text) == 0)
        expr = classad_get(ad, text);
    if (expr)
        classad_print(out, expr, CLASSAD_STYLE_LONG);
    else
        g_string_append(out, "undefined");
}

static void append_field(GString *out, const struct autoformat *format, size_t index,
                         const struct classad *ad)
{
    const char *text = format->texts->pdata[index];
    const struct classad_expr *expr = format->exprs->pdata[index];
    if (has(format, 'l'))
        g_string_append_printf(out, "%s = ", text);
    if (has(format, 'r')) {
        append_unevaluated(out, expr, text, ad);
        return;
    }
    struct classad_value value =
        classad_eval(expr, (struct classad_env){.my = ad, .now_s = time(NULL)});
    if (value.type == CLASSAD_STRING && !has(format, 'V'))
        g_string_append(out, value.string->text);
    else
        classad_print_value(out, value, CLASSAD_STYLE_LONG);
}

static void print_field(struct autoformat *format, const char *field, bool last)
{
    if (format->table) {
        table_add(format->table, "%s", field);
        return;
    }
    g_autofree char *printable = format->on_terminal ? printable_text(field) : NULL;
    printf("%s%s", printable ? printable : field, last ? "\n" : separator(format));
}

void autoformat_print(struct autoformat *format, const struct classad *ad)
{
    g_autoptr(GString) field = g_string_new(NULL);
    if (has(format, 'g') && !format->table)
        putchar('\n');
    if (has(format, 'j')) {
        struct job_id id = job_id_of(ad);
        g_string_printf(field, "%s%d.%d", has(format, 'l') ? "ID = " : "", id.cluster, id.proc);
        print_field(format, field->str, false);
    }
    for (size_t i = 0; i < format->exprs->len; i++) {
        append_field(g_string_truncate(field, 0), format, i, ad);
        print_field(format, field->str, i + 1 == format->exprs->len);
    }
}

void autoformat_finish(struct autoformat *format)
{
    if (format->table)
        table_flush(format->table);
}
