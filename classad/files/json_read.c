/* json_read.c: an ad from JSON.
 *
 * Jansson decodes the scalars but cannot be given the whole: it would lose the difference between
 * "\/Expr(x)\/" and the string "/Expr(x)/", and refuse the bytes that HTCondor passes through. */
#include <jansson.h>
#include <string.h>

#include "classad/files/forms.h"
#include "classad/files/line_cache.h"
#include "classad/syntax/intern.h"
#include "classad/syntax/node.h"

struct json_reader {
    struct classad_context *context;
    struct input *input;
    struct classad_error *err;
    int depth;
};

static json_t *load_scalar(const char *text, size_t length, struct classad_error *err)
{
    json_error_t fault;
    json_t *scalar = json_loadb(text, length, JSON_DECODE_ANY, &fault);
    if (!scalar && json_error_code(&fault) == json_error_null_character)
        classad_fail(err, 0, "a string cannot hold \\u0000");
    else if (!scalar)
        classad_fail(err, 0, "not valid JSON: %s", fault.text);
    return scalar;
}

static bool append_unescaped(GString *out, const char *ascii, size_t length,
                             struct classad_error *err)
{
    g_autoptr(GString) quoted = g_string_new("\"");
    g_string_append_c(g_string_append_len(quoted, ascii, (gssize)length), '"');
    json_auto_t *string = load_scalar(quoted->str, quoted->len, err);
    if (string)
        g_string_append(out, json_string_value(string));
    return string != NULL;
}

/* Bytes above ASCII are kept as they are, whether or not they are UTF-8. */
static GString *decode_string(const char *token, size_t length, struct classad_error *err)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *end = token + length - 1;
    for (const char *next = token + 1; next < end;) {
        const char *start = next;
        while (next < end && !(*next & 0x80))
            next++;
        if (!append_unescaped(text, start, next - start, err))
            return NULL;
        while (next < end && *next & 0x80)
            g_string_append_c(text, *next++);
    }
    return g_steal_pointer(&text);
}

static bool parse_name(struct classad_context *context, const char *token, size_t length,
                       struct classad_attribute *meaning, struct classad_error *err)
{
    g_autoptr(GString) name = decode_string(token, length, err);
    if (name && !name->len)
        return classad_fail(err, 0, "an attribute needs a name");
    meaning->name = name ? classad_intern(context, name->str, name->len) : NULL;
    return name != NULL;
}

static struct classad_expr *parse_string(struct classad_context *context, const char *token,
                                         size_t length, struct classad_error *err)
{
    static const char opening[] = "/Expr(";
    static const char closing[] = ")/";
    g_autoptr(GString) text = decode_string(token, length, err);
    if (!text)
        return NULL;
    if (token[1] != '\\' || token[2] != '/' || !g_str_has_prefix(text->str, opening) ||
        !g_str_has_suffix(text->str, closing))
        return classad_expr_from_text(context, text->str);
    return classad_parse(context, text->str + strlen(opening),
                         text->len - strlen(opening) - strlen(closing), CLASSAD_SYNTAX_NEW, err);
}

static struct classad_value value_of(const json_t *word)
{
    if (json_is_integer(word))
        return classad_integer(json_integer_value(word));
    if (json_is_real(word))
        return classad_real(json_real_value(word));
    return json_is_null(word) ? CLASSAD_UNDEFINED_VALUE : classad_boolean(json_is_true(word));
}

static bool parse_scalar(struct classad_context *context, const char *token, size_t length,
                         struct classad_attribute *meaning, struct classad_error *err)
{
    if (*token == '"') {
        meaning->expr = parse_string(context, token, length, err);
    } else {
        json_auto_t *word = load_scalar(token, length, err);
        meaning->expr = word ? classad_expr_from_value(context, value_of(word)) : NULL;
    }
    return meaning->expr != NULL;
}

static size_t token_length(struct input *input)
{
    if (input_peek(input, 0) == '"')
        return input_past_quoted(input, 0);
    size_t length = 0;
    for (int byte; (byte = input_peek(input, length)) > 0; length++)
        if (!g_ascii_isalnum(byte) && !strchr("+-.", byte))
            break;
    return length;
}

/* The result lasts until the next token is read. */
static const struct classad_attribute *read_token(struct json_reader *reader, enum line_kind kind)
{
    struct input *input = reader->input;
    bool is_name = kind == LINE_JSON_NAME;
    bool quoted = input_skip_filler(input) == '"';
    size_t length = quoted || !is_name ? token_length(input) : 0;
    if (!length) {
        if (quoted)
            classad_fail(reader->err, input->line, "this string is never closed");
        else
            input_expected(input, is_name ? "a name in double quotes" : "a value", reader->err);
        return NULL;
    }
    const struct classad_attribute *meaning =
        line_cache_parse(reader->context, kind, input->next, length,
                         is_name ? parse_name : parse_scalar, reader->err);
    if (!meaning)
        reader->err->line = input->line;
    input_consume(input, length);
    return meaning;
}

static bool accept(struct json_reader *reader, char mark)
{
    bool present = input_skip_filler(reader->input) == mark;
    input_consume(reader->input, present);
    return present;
}

static bool expect(struct json_reader *reader, char mark, const char *what)
{
    return accept(reader, mark) || input_expected(reader->input, what, reader->err);
}

static struct classad_expr *read_value(struct json_reader *reader);

static bool read_member(struct json_reader *reader, struct classad *ad)
{
    const struct classad_attribute *key = read_token(reader, LINE_JSON_NAME);
    if (!key)
        return false;
    const struct classad_string *name = classad_string_retain(key->name);
    OWNED(classad_expr) *value = expect(reader, ':', "`:`") ? read_value(reader) : NULL;
    if (value)
        classad_put(ad, (struct classad_attribute){name, value});
    classad_string_release(reader->context, name);
    return value != NULL;
}

/* This and read_array() start after the opening bracket. */
static struct classad *read_object(struct json_reader *reader)
{
    OWNED(classad) *ad = classad_create(reader->context);
    if (accept(reader, '}'))
        return g_steal_pointer(&ad);
    do {
        if (!read_member(reader, ad))
            return NULL;
    } while (accept(reader, ','));
    return expect(reader, '}', "`,` or `}`") ? g_steal_pointer(&ad) : NULL;
}

static struct classad_expr *read_array(struct json_reader *reader)
{
    g_autoptr(GPtrArray) elements =
        g_ptr_array_new_with_free_func((GDestroyNotify)classad_expr_release);
    if (!accept(reader, ']')) {
        do {
            struct classad_expr *element = read_value(reader);
            if (!element)
                return NULL;
            g_ptr_array_add(elements, element);
        } while (accept(reader, ','));
        if (!expect(reader, ']', "`,` or `]`"))
            return NULL;
    }
    return classad_node(reader->context, NODE_LIST, OP_NONE, NULL,
                        (struct classad_expr **)elements->pdata, elements->len);
}

static struct classad_expr *read_structure(struct json_reader *reader)
{
    if (accept(reader, '['))
        return read_array(reader);
    input_consume(reader->input, 1);
    OWNED(classad) *ad = read_object(reader);
    return ad ? classad_node_record(ad) : NULL;
}

static struct classad_expr *read_value(struct json_reader *reader)
{
    int first = input_skip_filler(reader->input);
    if (first != '[' && first != '{') {
        const struct classad_attribute *scalar = read_token(reader, LINE_JSON_SCALAR);
        return scalar ? classad_expr_retain(scalar->expr) : NULL;
    }
    if (reader->depth == JSON_MAX_DEPTH) {
        classad_fail(reader->err, reader->input->line,
                     "arrays and objects are nested more than %d deep", JSON_MAX_DEPTH);
        return NULL;
    }
    reader->depth++;
    OWNED(classad_expr) *structure = read_structure(reader);
    reader->depth--;
    if (structure && structure->depth > CLASSAD_MAX_EXPR_DEPTH) {
        classad_fail(reader->err, reader->input->line, "the expression is nested too deeply");
        return NULL;
    }
    return g_steal_pointer(&structure);
}

bool classad_read_json(struct classad_context *context, struct input *input, struct classad **ad,
                       struct classad_error *err)
{
    struct json_reader reader = {.context = context, .input = input, .err = err};
    input_consume(input, 1);
    *ad = read_object(&reader);
    return *ad != NULL;
}
