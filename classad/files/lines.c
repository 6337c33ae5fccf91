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

/* The commonest departure from the pattern is another number or string under the same name. */
static bool add_new_value(struct classad_context *context, struct pattern *pattern,
                          struct text line)
{
    const struct classad_string *name = NULL;
    size_t prefix_bytes = pattern_expects(pattern, line.start, length_of(line), &name);
    OWNED(classad_expr) *value = prefix_bytes
                                     ? classad_parse_plain(context, line.start + prefix_bytes,
                                                           length_of(line) - prefix_bytes)
                                     : NULL;
    if (value)
        pattern_depart(pattern, line.start, length_of(line),
                       (struct classad_attribute){name, value});
    return value != NULL;
}

static struct text content_of(struct text line)
{
    if (starts_with(line, BYTE_ORDER_MARK))
        line.start += strlen(BYTE_ORDER_MARK);
    return trimmed(line);
}

static bool add_long_line(struct classad_context *context, struct pattern *pattern,
                          struct text whole, int number, struct classad_error *err)
{
    struct text line = content_of(whole);
    const struct classad_attribute *attribute =
        line_cache_parse(context, LINE_LONG, line.start, length_of(line), parse_long_line, err);
    if (attribute) {
        pattern_depart(pattern, whole.start, length_of(whole), *attribute);
        return true;
    }
    err->line = number;
    check_bytes(line, number, err);
    return false;
}

static void skip_known_lines(struct pattern *pattern, struct input *input)
{
    size_t line_count = 0;
    size_t length = pattern_follow(pattern, input->next, input->end - input->next, &line_count);
    input_advance(input, length, line_count);
}

static bool next_line(struct input *input, struct text *line)
{
    size_t length = 0;
    bool found = input_line(input, &line->start, &length);
    line->end = line->start + length;
    return found;
}

bool classad_read_long(struct classad_context *context, struct pattern *pattern,
                       struct input *input, struct classad **ad, struct classad_error *err)
{
    for (;;) {
        if (!pattern_has_ad(pattern))
            input_begin_ad(input);
        skip_known_lines(pattern, input);
        int number = input->line;
        struct text whole;
        if (!next_line(input, &whole))
            break;
        if (add_new_value(context, pattern, whole))
            continue;
        struct text line = content_of(whole);
        bool means_nothing = parts_ads(line) || starts_with(line, "#");
        if (means_nothing ? !check_bytes(line, number, err)
                          : !add_long_line(context, pattern, whole, number, err))
            return false;
        if (parts_ads(line) && pattern_has_ad(pattern))
            break;
    }
    *ad = pattern_take_ad(pattern);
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
