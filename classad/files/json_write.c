/* json_write.c: an ad as JSON, laid out as HTCondor does it.
 *
 * What JSON cannot say, such as NaN or a string that is not UTF-8, is written as an expression. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "classad/files/forms.h"
#include "classad/print.h"
#include "classad/syntax/node.h"

static bool needs_no_escape(const char *text)
{
    while (g_ascii_isprint(*text) && *text != '"' && *text != '\\')
        text++;
    return !*text;
}

static void append_escaped(GString *out, const char *text)
{
    if (needs_no_escape(text)) {
        g_string_append(out, text);
        return;
    }
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    json_auto_t *string = json_string(valid);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    g_string_append_len(out, quoted + 1, (gssize)strlen(quoted) - 2);
    free(quoted);
}

static void append_string(GString *out, const char *text)
{
    append_escaped(g_string_append_c(out, '"'), text);
    g_string_append_c(out, '"');
}

/* False if JSON has no such value. */
static bool append_scalar(GString *out, struct classad_value value)
{
    if (value.type == CLASSAD_UNDEFINED)
        g_string_append(out, "null");
    else if (value.type == CLASSAD_STRING && g_utf8_validate(value.string->text, -1, NULL))
        append_string(out, value.string->text);
    else if (isfinite(classad_number_or(value, NAN)))
        classad_print_value(out, value, CLASSAD_STYLE_LONG);
    else
        return false;
    return true;
}

static void new_line(GString *out, bool after_item, int depth)
{
    g_string_append(out, after_item ? ",\n" : "\n");
    for (int level = 0; level < depth; level++)
        g_string_append(out, "  ");
}

static void append_value(GString *out, const struct classad_expr *expr, int depth);

static void append_object(GString *out, const struct classad *ad, int depth)
{
    g_autoptr(GArray) attributes = depth ? classad_sorted_by_length(ad) : classad_sorted(ad);
    g_string_append_c(out, '{');
    for (size_t i = 0; i < attributes->len; i++) {
        struct classad_attribute attribute = g_array_index(attributes, struct classad_attribute, i);
        new_line(out, i > 0, depth + 1);
        append_string(out, attribute.name->text);
        append_value(g_string_append(out, ": "), attribute.expr, depth + 1);
    }
    new_line(out, false, depth);
    g_string_append_c(out, '}');
}

static void append_array(GString *out, const struct classad_expr *list, int depth)
{
    g_string_append_c(out, '[');
    for (size_t i = 0; i < list->count; i++) {
        new_line(out, i > 0, depth + 1);
        append_value(out, list->children[i], depth + 1);
    }
    new_line(out, false, depth);
    g_string_append_c(out, ']');
}

static void append_value(GString *out, const struct classad_expr *expr, int depth)
{
    if (expr->kind == NODE_RECORD && depth <= JSON_MAX_DEPTH) {
        append_object(out, expr->record, depth);
    } else if (expr->kind == NODE_LIST && depth <= JSON_MAX_DEPTH) {
        append_array(out, expr, depth);
    } else if (expr->kind != NODE_LITERAL || !append_scalar(out, expr->literal)) {
        g_autoptr(GString) text = g_string_new(NULL);
        classad_print(text, expr, CLASSAD_STYLE_NEW);
        append_escaped(g_string_append(out, "\"\\/Expr("), text->str);
        g_string_append(out, ")\\/\"");
    }
}

void classad_write_json(GString *out, const struct classad *ad)
{
    append_object(out, ad, 0);
    g_string_append_c(out, '\n');
}
