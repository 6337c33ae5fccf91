/* records.c: the new form, in which an ad is an expression: [ a = 1; b = 2 ]. */
#include "classad/files/forms.h"
#include "classad/print.h"
#include "classad/syntax/node.h"

/* How far it is to the end of the bracket that closes the first. 0 if none does. */
static size_t record_length(struct input *input)
{
    size_t depth = 0;
    size_t offset = 0;
    for (int byte; (byte = input_peek(input, offset)) != EOF;) {
        if (byte == '"' || byte == '\'')
            offset = input_past_quoted(input, offset);
        else if (byte == '/')
            offset = MAX(input_past_filler(input, offset), offset + 1);
        else
            offset++;
        depth += (byte == '[') - (byte == ']');
        if (!depth || !offset)
            return offset;
    }
    return 0;
}

bool classad_read_new(struct classad_context *context, struct input *input, struct classad **ad,
                      struct classad_error *err)
{
    /* Of an ad that never closes, the parser can best say where it goes wrong. */
    size_t length = record_length(input);
    if (!length)
        length = input->end - input->next;
    OWNED(classad_expr) *expr =
        classad_parse(context, input->next, length, CLASSAD_SYNTAX_NEW, err);
    if (!expr) {
        err->line = (int)MIN((int64_t)input->line + MAX(err->line, 1) - 1, INT_MAX);
        return false;
    }
    if (expr->kind != NODE_RECORD)
        return classad_fail(err, input->line, "expected an ad");
    input_consume(input, length);
    *ad = classad_flatten(expr->record);
    return true;
}

void classad_write_new(GString *out, const struct classad *ad)
{
    g_autoptr(GArray) attributes = classad_sorted(ad);
    g_string_append(out, "[ ");
    for (size_t i = 0; i < attributes->len; i++) {
        struct classad_attribute attribute = g_array_index(attributes, struct classad_attribute, i);
        classad_print_name(g_string_append(out, i ? "; " : ""), attribute.name);
        classad_print(g_string_append(out, " = "), attribute.expr, CLASSAD_STYLE_NEW);
    }
    g_string_append(out, " ]\n");
}
