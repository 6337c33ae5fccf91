#include "classad/syntax/parse.h"

#include <float.h>
#include <stdarg.h>

#include "classad/syntax/intern.h"

enum {
    QUOTED_TOKEN_LIMIT = 40,
    SAFE_DIGITS = 18, /* that always fit in 64 bits */
};

static int line_at(const char *text, size_t offset)
{
    int line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    return line;
}

void classad_parse_fail(struct parse *parse, const char *format, ...)
{
    if (parse->failed)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);
    parse->failed = true;
    classad_fail(parse->err, line_at(parse->text, parse->token_start), "%s", cause);
}

void classad_parse_fail_unexpected(struct parse *parse)
{
    if (parse->token_start == parse->length) {
        classad_parse_fail(parse, "syntax error: the expression ends too soon");
        return;
    }
    const char *rest = parse->text + parse->token_start;
    g_autofree char *shown =
        g_utf8_make_valid(rest, MIN(parse->length - parse->token_start, QUOTED_TOKEN_LIMIT));
    shown[strcspn(shown, "\r\n")] = '\0';
    for (char *c = shown; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = ' ';
    classad_parse_fail(parse, "syntax error at `%s`", shown);
}

/* Most nodes are held by something else too. Only the context's recent numbers could let go of one
 * before the parse ends. */
static struct classad_expr *keep(struct parse *parse, struct classad_expr *node)
{
    bool is_number = node->kind == NODE_LITERAL && classad_is_number(node->literal);
    if (node->references == 1 || is_number)
        g_ptr_array_add(parse->made, node);
    else
        node->references--;
    if (node->depth <= CLASSAD_MAX_EXPR_DEPTH)
        return node;
    classad_parse_fail(parse, "the expression is more than %d levels deep", CLASSAD_MAX_EXPR_DEPTH);
    return NULL;
}

struct classad_expr *classad_parse_literal(struct parse *parse, struct classad_value value)
{
    return keep(parse, classad_expr_from_value(parse->context, value));
}

struct classad_expr *classad_parse_name(struct parse *parse, const char *text, size_t length)
{
    const struct classad_string *name = classad_intern(parse->context, text, length);
    struct classad_expr *node = classad_node(parse->context, NODE_NAME, OP_NONE, name, NULL, 0);
    classad_string_release(parse->context, name);
    return keep(parse, node);
}

struct classad_expr *classad_parse_node(struct parse *parse, enum node_kind kind,
                                        enum classad_operator op, struct classad_expr *name,
                                        struct classad_expr *first, struct classad_expr *second,
                                        struct classad_expr *third)
{
    struct classad_expr *children[] = {first, second, third};
    size_t count = (first != NULL) + (second != NULL) + (third != NULL);
    return keep(parse,
                classad_node(parse->context, kind, op, name ? name->name : NULL, children, count));
}

/* A record is stored as it prints, sorted and without duplicates, so that it reads back the same.
 */
static struct classad_expr *sorted_record(struct classad_context *context,
                                          struct classad_expr *const *parts, size_t count)
{
    OWNED(classad) *ad = classad_create(context);
    for (size_t i = 0; i < count; i += 2)
        classad_put(ad, (struct classad_attribute){parts[i]->name, parts[i + 1]});
    return classad_node_record(ad);
}

struct classad_expr *classad_parse_close(struct parse *parse, enum node_kind kind,
                                         struct classad_expr *name, size_t count)
{
    size_t first = parse->pending->len - count;
    struct classad_expr **children =
        count ? (struct classad_expr **)parse->pending->pdata + first : NULL;
    struct classad_expr *node = kind == NODE_RECORD
                                    ? sorted_record(parse->context, children, count)
                                    : classad_node(parse->context, kind, OP_NONE,
                                                   name ? name->name : NULL, children, count);
    g_ptr_array_set_size(parse->pending, (int)first);
    return keep(parse, node);
}

static bool is_acceptable(const char *text, size_t length, struct classad_error *err)
{
    if (length > CLASSAD_MAX_EXPR_BYTES)
        return classad_fail(err, 1, "the expression is longer than %d bytes",
                            CLASSAD_MAX_EXPR_BYTES);
    const char *nul = memchr(text, '\0', length);
    if (nul)
        return classad_fail(err, line_at(text, nul - text), "the expression holds a NUL byte");
    return true;
}

/* Digits, perhaps with a point among them. With so few, both terms of the division are exact, and
 * so it rounds as strtod() would. */
static struct classad_expr *plain_number(struct classad_context *context, const char *text,
                                         size_t length)
{
    if (length == 0 || length > SAFE_DIGITS || (*text == '0' && length > 1 && text[1] != '.'))
        return NULL;
    int64_t digits = 0, scale = 0; /* 0 before the point */
    for (size_t i = 0; i < length; i++) {
        if (text[i] >= '0' && text[i] <= '9') {
            digits = 10 * digits + (text[i] - '0');
            scale *= 10;
        } else if (text[i] == '.' && !scale && i + 1 < length && length <= DBL_DIG) {
            scale = 1;
        } else {
            return NULL;
        }
    }
    return classad_expr_from_value(context, scale ? classad_real((double)digits / (double)scale)
                                                  : classad_integer(digits));
}

struct classad_expr *classad_parse_plain(struct classad_context *context, const char *text,
                                         size_t length)
{
    if (length < 2 || *text != '"')
        return plain_number(context, text, length);
    if (length > CLASSAD_MAX_EXPR_BYTES || text[length - 1] != '"')
        return NULL;
    for (size_t i = 1; i < length - 1; i++)
        if (text[i] == '"' || text[i] == '\\' || text[i] == '\0')
            return NULL;
    return classad_node_string(context, text + 1, length - 2);
}

struct classad_expr *classad_parse(struct classad_context *context, const char *text, size_t length,
                                   enum classad_syntax syntax, struct classad_error *err)
{
    if (!is_acceptable(text, length, err))
        return NULL;
    while (length > 0 && g_ascii_isspace(text[length - 1]))
        length--;
    size_t blanks = 0;
    while (blanks < length && text[blanks] == ' ')
        blanks++;
    struct classad_expr *plain = classad_parse_plain(context, text + blanks, length - blanks);
    if (plain)
        return plain;

    g_autoptr(GPtrArray) made = g_ptr_array_new_full(16, (GDestroyNotify)classad_expr_release);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    struct parse parse = {
        .context = context,
        .syntax = syntax,
        .text = text,
        .length = length,
        .made = made,
        .pending = pending,
        .err = err,
    };
    classad_parse_run(&parse);
    if (parse.quoted)
        g_string_free(parse.quoted, true);
    return parse.failed ? NULL : classad_expr_retain(parse.result);
}

struct classad_expr *classad_parse_builtin(struct classad_context *context, const char *text)
{
    struct classad_error err;
    struct classad_expr *expr =
        classad_parse(context, text, strlen(text), CLASSAD_SYNTAX_NEW, &err);
    if (!expr)
        g_error("built-in expression %s: %s", text, err.cause);
    return expr;
}
