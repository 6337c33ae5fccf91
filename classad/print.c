#include "classad/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "classad/syntax/node.h"

static const char *const spellings[] = {
    [OP_POSITIVE] = "+",
    [OP_NEGATE] = "-",
    [OP_NOT] = "!",
    [OP_COMPLEMENT] = "~",
    [OP_MULTIPLY] = " * ",
    [OP_DIVIDE] = " / ",
    [OP_REMAINDER] = " % ",
    [OP_ADD] = " + ",
    [OP_SUBTRACT] = " - ",
    [OP_SHIFT_LEFT] = " << ",
    [OP_SHIFT_RIGHT] = " >> ",
    [OP_SHIFT_RIGHT_UNSIGNED] = " >>> ",
    [OP_BIT_AND] = " & ",
    [OP_BIT_XOR] = " ^ ",
    [OP_BIT_OR] = " | ",
    [OP_LESS] = " < ",
    [OP_LESS_OR_EQUAL] = " <= ",
    [OP_GREATER] = " > ",
    [OP_GREATER_OR_EQUAL] = " >= ",
    [OP_EQUAL] = " == ",
    [OP_NOT_EQUAL] = " != ",
    [OP_IS] = " =?= ",
    [OP_IS_NOT] = " =!= ",
    [OP_AND] = " && ",
    [OP_OR] = " || ",
    [OP_DEFAULT] = " ?: ",
    [OP_DEFAULT_LOOSE] = " ? : ",
};

static bool has_operator(const struct classad_expr *expr)
{
    return expr->kind == NODE_UNARY || expr->kind == NODE_BINARY || expr->kind == NODE_CONDITIONAL;
}

/* HTCondor always closes the gap in `? :`, but that regroups a + b ? : c. */
static const char *spelling(const struct classad_expr *binary, enum classad_style style)
{
    enum classad_operator op = binary->op;
    if (style == CLASSAD_STYLE_NEW && (op == OP_IS || op == OP_IS_NOT))
        return op == OP_IS ? " is " : " isnt ";
    if (op == OP_DEFAULT_LOOSE && style != CLASSAD_STYLE_EXACT &&
        !has_operator(binary->children[0]) && !has_operator(binary->children[1]))
        op = OP_DEFAULT;
    return spellings[op];
}

static void print_escaped(GString *out, const char *text, char quote)
{
    static const char controls[] = "\a\b\f\n\r\t\v", letters[] = "abfnrtv";
    g_string_append_c(out, quote);
    for (;; text++) {
        const char *start = text;
        while (*text >= ' ' && *text <= '~' && *text != quote && *text != '\\')
            text++;
        g_string_append_len(out, start, text - start);
        if (!*text)
            break;
        const char *control = strchr(controls, *text);
        if (control || g_ascii_isprint(*text))
            g_string_append_c(g_string_append_c(out, '\\'),
                              control ? letters[control - controls] : *text);
        else
            g_string_append_printf(out, "\\%03o", (unsigned char)*text);
    }
    g_string_append_c(out, quote);
}

/* The long form cannot spell a line break, but one must not start a line of its own. */
static void print_long_string(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    for (; *text; text++) {
        if (*text == '"' || *text == '\n' || *text == '\r')
            g_string_append(out, *text == '"' ? "\\\"" : *text == '\n' ? "\\n" : "\\r");
        else
            g_string_append_c(out, *text);
    }
    g_string_append_c(out, '"');
}

static bool is_keyword(const struct classad_string *name)
{
    static const char *const keywords[] = {"true", "false", "undefined", "error", "is", "isnt"};
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++)
        if ((*name->text | ' ') == *keywords[i] && !g_ascii_strcasecmp(name->text, keywords[i]))
            return true;
    return false;
}

void classad_print_name(GString *out, const struct classad_string *name)
{
    const char *end = name->text;
    while (g_ascii_isalnum(*end) || *end == '_')
        end++;
    if (!*end && !g_ascii_isdigit(*name->text) && !is_keyword(name))
        g_string_append_len(out, name->text, name->length);
    else
        print_escaped(out, name->text, '\'');
}

static void print_integer(GString *out, int64_t integer)
{
    char text[sizeof "-9223372036854775808"];
    char *end = text + sizeof text, *start = end;
    uint64_t rest = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    do
        *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (integer < 0)
        *--start = '-';
    g_string_append_len(out, start, end - start);
}

/* Most reals in a job's ad are, and printf() is slow to find that out. */
static bool is_small_and_whole(double real)
{
    return !signbit(real) && real < 1e15 && real == floor(real);
}

static void print_real(GString *out, double real, enum classad_style style)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (!isfinite(real)) {
        g_string_append_printf(out, "real(\"%s\")",
                               isnan(real) ? "NaN"
                               : real > 0  ? "INF"
                                           : "-INF");
        return;
    }
    if (style != CLASSAD_STYLE_NEW && is_small_and_whole(real)) {
        print_integer(out, (int64_t)real);
        g_string_append(out, ".0");
        return;
    }
    g_ascii_formatd(text, sizeof text, style == CLASSAD_STYLE_NEW && real != 0 ? "%.15E" : "%.16G",
                    real);
    if (style == CLASSAD_STYLE_EXACT && g_ascii_strtod(text, NULL) != real)
        g_ascii_formatd(text, sizeof text, "%.17G", real);
    g_string_append(out, text);
    if (!strpbrk(text, ".E"))
        g_string_append(out, ".0");
}

static void print_abstime(GString *out, struct classad_value value)
{
    time_t local = (time_t)((uint64_t)value.integer + (uint64_t)(int64_t)value.utc_offset_s);
    struct tm parts = {0};
    char text[64];
    gmtime_r(&local, &parts);
    strftime(text, sizeof text, "%04Y-%m-%dT%H:%M:%S", &parts);
    int minutes = abs(value.utc_offset_s / 60);
    g_string_append_printf(out, "absTime(\"%s%c%02d:%02d\")", text,
                           value.utc_offset_s > 0 ? '+' : '-', minutes / 60, minutes % 60);
}

/* [-][[[days+]hours:]minutes:]seconds */
static void print_reltime(GString *out, double span_s)
{
    double rest = fabs(span_s);
    double days = floor(rest / 86400), hours = floor(fmod(rest, 86400) / 3600);
    double minutes = floor(fmod(rest, 3600) / 60), seconds = fmod(rest, 60);
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append(out, span_s < 0 ? "relTime(\"-" : "relTime(\"");
    if (rest >= 86400)
        g_string_append_printf(out, "%.0f+", days);
    if (rest >= 3600)
        g_string_append_printf(out, "%02.0f:", hours);
    if (rest >= 60)
        g_string_append_printf(out, "%02.0f:", minutes);
    g_string_append_printf(out, "%s%s\")", seconds < 10 && seconds == floor(seconds) ? "0" : "",
                           g_ascii_formatd(text, sizeof text, "%g", seconds));
}

/* The usual text rounds a span's seconds and an instant's offset. */
static void print_time(GString *out, struct classad_value time, enum classad_style style)
{
    if (time.type == CLASSAD_ABSTIME && style == CLASSAD_STYLE_EXACT) {
        g_string_append_printf(out, "absTime(%" PRId64 ",%d)", time.integer, time.utc_offset_s);
    } else if (time.type == CLASSAD_ABSTIME) {
        print_abstime(out, time);
    } else if (style == CLASSAD_STYLE_EXACT) {
        print_real(g_string_append(out, "relTime("), time.real, style);
        g_string_append_c(out, ')');
    } else {
        print_reltime(out, time.real);
    }
}

static void print_joined(GString *out, struct classad_expr *const *exprs, size_t count,
                         enum classad_style style)
{
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            g_string_append_c(out, ',');
        classad_print(out, exprs[i], style);
    }
}

static void print_list(GString *out, const struct classad_list *list, enum classad_style style)
{
    g_string_append(out, "{ ");
    if (list->exprs)
        print_joined(out, list->exprs, list->count, style);
    for (size_t i = 0; !list->exprs && i < list->count; i++) {
        if (i > 0)
            g_string_append_c(out, ',');
        classad_print_value(out, list->values[i], style);
    }
    g_string_append(out, " }");
}

static int compare_lengths(gconstpointer left, gconstpointer right)
{
    const struct classad_attribute *a = left, *b = right;
    return (a->name->length > b->name->length) - (a->name->length < b->name->length);
}

GArray *classad_sorted_by_length(const struct classad *ad)
{
    GArray *attributes = classad_sorted(ad);
    g_array_sort(attributes, compare_lengths); /* stable, so alphabetical within a length */
    return attributes;
}

void classad_print_record(GString *out, const struct classad *ad, enum classad_style style)
{
    g_autoptr(GArray) attributes = classad_sorted_by_length(ad);
    g_string_append(out, "[ ");
    for (size_t i = 0; i < attributes->len; i++) {
        struct classad_attribute attribute = g_array_index(attributes, struct classad_attribute, i);
        if (i > 0)
            g_string_append(out, "; ");
        classad_print_name(out, attribute.name);
        g_string_append(out, " = ");
        classad_print(out, attribute.expr, style);
    }
    g_string_append(out, " ]");
}

void classad_print_value(GString *out, struct classad_value value, enum classad_style style)
{
    switch (value.type) {
    case CLASSAD_UNDEFINED:
        g_string_append(out, "undefined");
        break;
    case CLASSAD_ERROR:
        g_string_append(out, "error");
        break;
    case CLASSAD_BOOLEAN:
        g_string_append(out, value.integer ? "true" : "false");
        break;
    case CLASSAD_INTEGER:
        print_integer(out, value.integer);
        break;
    case CLASSAD_REAL:
        print_real(out, value.real, style);
        break;
    case CLASSAD_STRING:
        if (style == CLASSAD_STYLE_LONG)
            print_long_string(out, value.string->text);
        else
            print_escaped(out, value.string->text, '"');
        break;
    case CLASSAD_ABSTIME:
    case CLASSAD_RELTIME:
        print_time(out, value, style);
        break;
    case CLASSAD_LIST:
        print_list(out, value.list, style);
        break;
    case CLASSAD_RECORD:
        classad_print_record(out, value.record->ad, style);
        break;
    }
}

static void print_between(GString *out, const char *before, const struct classad_expr *expr,
                          const char *after, enum classad_style style)
{
    g_string_append(out, before);
    classad_print(out, expr, style);
    g_string_append(out, after);
}

/* HTCondor puts the gap before the operator. After it, it keeps - 2 from reading back as -2. */
static void print_unary(GString *out, const struct classad_expr *expr, enum classad_style style)
{
    g_string_append_printf(out, style == CLASSAD_STYLE_EXACT ? "%s " : " %s", spellings[expr->op]);
    classad_print(out, expr->children[0], style);
}

/* Without a gap, the point in 1 .x would join the number. */
static void print_selection(GString *out, const struct classad_expr *expr, enum classad_style style)
{
    const struct classad_expr *base = expr->children[0];
    bool after_integer = base->kind == NODE_LITERAL && base->literal.type == CLASSAD_INTEGER;
    print_between(out, "", base, after_integer ? " ." : ".", style);
    classad_print_name(out, expr->name);
}

void classad_print(GString *out, const struct classad_expr *expr, enum classad_style style)
{
    struct classad_expr *const *children = expr->children;
    switch ((enum node_kind)expr->kind) {
    case NODE_LITERAL:
        classad_print_value(out, expr->literal, style);
        break;
    case NODE_ROOT_NAME:
        g_string_append_c(out, '.');
        classad_print_name(out, expr->name);
        break;
    case NODE_NAME:
        classad_print_name(out, expr->name);
        break;
    case NODE_SELECT:
        print_selection(out, expr, style);
        break;
    case NODE_SUBSCRIPT:
        classad_print(out, children[0], style);
        print_between(out, "[", children[1], "]", style);
        break;
    case NODE_PARENS:
        print_between(out, "(", children[0], ")", style);
        break;
    case NODE_UNARY:
        print_unary(out, expr, style);
        break;
    case NODE_BINARY:
        print_between(out, "", children[0], spelling(expr, style), style);
        classad_print(out, children[1], style);
        break;
    case NODE_CONDITIONAL:
        classad_print(out, children[0], style);
        print_between(out, " ? ", children[1], " : ", style);
        classad_print(out, children[2], style);
        break;
    case NODE_CALL:
        classad_print_name(out, expr->name);
        g_string_append_c(out, '(');
        print_joined(out, children, expr->count, style);
        g_string_append_c(out, ')');
        break;
    case NODE_LIST:
        print_list(out, &(struct classad_list){.count = expr->count, .exprs = children}, style);
        break;
    case NODE_RECORD:
        classad_print_record(out, expr->record, style);
        break;
    }
}
