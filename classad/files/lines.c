/* lines.c: reads ads with an attribute on each line: the long form, and the exact one. */
#include <string.h>

#include "classad/files/forms.h"
#include "classad/files/line_cache.h"
#include "classad/syntax/intern.h"
#include "classad/syntax/node.h"

enum {
    QUOTED_MAX_BYTES = 60 /* of a name, in a message */
};

struct text {
    const char *start;
    const char *end;
};

static size_t length_of(struct text text)
{
    return text.end - text.start;
}

static bool starts_with(struct text text, const char *prefix)
{
    return length_of(text) >= strlen(prefix) && !memcmp(text.start, prefix, strlen(prefix));
}

static struct text trimmed(struct text text)
{
    while (text.start < text.end && g_ascii_isspace(*text.start))
        text.start++;
    while (text.start < text.end && g_ascii_isspace(text.end[-1]))
        text.end--;
    return text;
}

/* HTCondor writes names bare even if they hold a dot or a dash, as those of devices may. */
static const char *end_of_name(struct text line)
{
    const char *next = line.start;
    if (starts_with(line, "'")) {
        for (next++; next < line.end && *next != '\''; next++)
            next += *next == '\\' && next + 1 < line.end;
        return next < line.end ? next + 1 : line.start;
    }
    while (next < line.end && (g_ascii_isalnum(*next) || *next == '_' ||
                               (next > line.start && (*next == '.' || *next == '-'))))
        next++;
    return next;
}

static const struct classad_string *parse_name(struct classad_context *context, struct text name,
                                               struct classad_error *err)
{
    if (!starts_with(name, "'"))
        return classad_intern(context, name.start, length_of(name));
    OWNED(classad_expr) *quoted =
        classad_parse(context, name.start, length_of(name), CLASSAD_SYNTAX_NEW, err);
    return quoted ? classad_string_retain(quoted->name) : NULL;
}

static bool parse_attribute(struct classad_context *context, struct text line,
                            enum classad_syntax syntax, struct classad_attribute *attribute,
                            struct classad_error *err)
{
    struct text name = {line.start, end_of_name(line)};
    struct text rest = trimmed((struct text){name.end, line.end});
    bool removal = syntax == CLASSAD_SYNTAX_NEW && !length_of(rest);
    if (!length_of(name) || !(removal || starts_with(rest, "=")))
        return classad_fail(err, 0, "expected a line of the form `name = expression`");

    OWNED(classad_expr) *expr =
        removal ? NULL : classad_parse(context, rest.start + 1, length_of(rest) - 1, syntax, err);
    if (!removal && !expr) {
        struct classad_error inner = *err;
        g_autofree char *shown = g_strndup(name.start, MIN(length_of(name), QUOTED_MAX_BYTES));
        g_autofree char *escaped = g_strescape(shown, NULL);
        return classad_fail(err, 0, "%s: %s", escaped, inner.cause);
    }
    attribute->name = parse_name(context, name, err);
    attribute->expr = attribute->name ? g_steal_pointer(&expr) : NULL;
    return attribute->name != NULL;
}

static bool parse_long_line(struct classad_context *context, const char *text, size_t length,
                            struct classad_attribute *attribute, struct classad_error *err)
{
    struct text line = {text, text + length};
    return parse_attribute(context, line, CLASSAD_SYNTAX_LONG, attribute, err);
}

static bool parse_exact_line(struct classad_context *context, const char *text, size_t length,
                             struct classad_attribute *attribute, struct classad_error *err)
{
    struct text line = {text, text + length};
    return parse_attribute(context, line, CLASSAD_SYNTAX_NEW, attribute, err);
}

/* A blank line, or a banner of condor_q or condor_history. */
static bool parts_ads(struct text line)
{
    return !length_of(line) || starts_with(line, "--") || starts_with(line, "***");
}

/* Either fault would have a comment swallow the lines after it, or make nonsense of a message. */
static bool check_bytes(struct text line, int number, struct classad_error *err)
{
    if (memchr(line.start, '\0', length_of(line)))
        return classad_fail(err, number, "a NUL byte: this is not UTF-8 text");
    if (memchr(line.start, '\r', length_of(line)))
        return classad_fail(err, number,
                            "a carriage return within the line: end lines with LF or CRLF");
    return true;
}

static bool add_long_line(struct classad *ad, struct text line, int number,
                          struct classad_error *err)
{
    const struct classad_attribute *attribute = line_cache_parse(
        classad_context_of(ad), LINE_LONG, line.start, length_of(line), parse_long_line, err);
    if (attribute) {
        classad_put(ad, *attribute);
        return true;
    }
    err->line = number;
    check_bytes(line, number, err);
    return false;
}

static bool next_line(struct input *input, struct text *line)
{
    size_t length = 0;
    if (!input_line(input, &line->start, &length))
        return false;
    line->end = line->start + length;
    if (starts_with(*line, BYTE_ORDER_MARK))
        line->start += strlen(BYTE_ORDER_MARK);
    *line = trimmed(*line);
    return true;
}

bool classad_read_long(struct classad_context *context, struct input *input, struct classad **ad,
                       struct classad_error *err)
{
    OWNED(classad) *growing = NULL;
    for (;;) {
        if (!growing)
            input_begin_ad(input);
        int number = input->line;
        struct text line;
        if (!next_line(input, &line))
            break;
        if (parts_ads(line) || starts_with(line, "#")) {
            if (!check_bytes(line, number, err))
                return false;
            if (growing && parts_ads(line))
                break;
            continue;
        }
        if (!growing)
            growing = classad_create(context);
        if (!add_long_line(growing, line, number, err))
            return false;
    }
    *ad = g_steal_pointer(&growing);
    return true;
}

struct classad *classad_decode(struct classad_context *context, const char *text, size_t length,
                               struct classad_error *err)
{
    OWNED(classad) *ad = classad_create(context);
    int number = 1;
    for (size_t done = 0; done < length; number++) {
        const char *newline = memchr(text + done, '\n', length - done);
        size_t line_length = newline ? (size_t)(newline - text) - done : length - done;
        const struct classad_attribute *attribute =
            line_cache_parse(context, LINE_EXACT, text + done, line_length, parse_exact_line, err);
        if (!attribute) {
            err->line = number;
            return NULL;
        }
        if (attribute->expr)
            classad_put(ad, *attribute);
        else
            classad_put_removal(ad, attribute->name);
        done += line_length + 1;
    }
    return g_steal_pointer(&ad);
}
