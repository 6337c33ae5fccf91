#include "tools/pool/pattern.h"

#include <math.h>
#include <stdlib.h>

#define INTEGER_CONVERSIONS "diuoxXc"
#define REAL_CONVERSIONS "eEfgG"
#define TEXT_CONVERSIONS "svVrR"

enum {
    MOST_DIGITS = 4 /* of a width or a precision */
};

/* Up to the next conversion, with `%%` made single. */
static char *read_text(const char **at)
{
    GString *text = g_string_new(NULL);
    for (; **at && (**at != '%' || (*at)[1] == '%'); ++*at) {
        g_string_append_c(text, **at);
        *at += **at == '%';
    }
    return g_string_free(text, false);
}

static const char *skip_digits(const char *at)
{
    return at + MIN(strspn(at, "0123456789"), MOST_DIGITS);
}

/* Sizes such as the `l` of `%ld` are dropped: every integer has 64 bits. */
static bool read_conversion(struct pattern *pattern, const char **at)
{
    const char *width = *at + 1 + strspn(*at + 1, "-+ #0'");
    const char *end = skip_digits(width);
    if (*end == '.')
        end = skip_digits(end + 1);
    pattern->layout = g_strndup(*at, end - *at);
    end += strspn(end, "hlLqjz");
    if (!*end || !strchr(INTEGER_CONVERSIONS REAL_CONVERSIONS TEXT_CONVERSIONS, *end))
        return false;
    pattern->width = (int)strtol(width, NULL, 10);
    pattern->conversion = *end;
    *at = end + 1;
    return true;
}

static bool ends_amid_escape(const char *text)
{
    for (; *text; text++)
        if (*text == '\\' && !*++text)
            return true;
    return false;
}

bool pattern_parse(struct pattern *pattern, const char *text, struct error *err)
{
    *pattern = (struct pattern){0};
    if (ends_amid_escape(text))
        return error_set(err, "\"%.200s\" ends in a lone backslash", text);
    g_autofree char *plain = g_strcompress(text);
    const char *at = plain;
    pattern->before = read_text(&at);
    if (*at && !read_conversion(pattern, &at))
        return error_set(err,
                         "\"%.200s\": a conversion is one of " INTEGER_CONVERSIONS REAL_CONVERSIONS
                             TEXT_CONVERSIONS ", with a width and a precision below 10000",
                         text);
    pattern->after = read_text(&at);
    return !*at || error_set(err, "\"%.200s\" has more than one conversion", text);
}

void pattern_clear(struct pattern *pattern)
{
    g_free(pattern->before);
    g_free(pattern->after);
    g_free(pattern->layout);
}

bool pattern_is_numeric(const struct pattern *pattern)
{
    return pattern->conversion && !strchr(TEXT_CONVERSIONS, pattern->conversion);
}

/* The one argument after `type`, such as "lld", must be of that type. */
static void fill(const struct pattern *pattern, GString *out, const char *type, ...)
{
    g_autofree char *format = g_strconcat(pattern->layout, type, NULL);
    va_list args;
    va_start(args, type);
    g_string_append(out, pattern->before);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    g_string_append_vprintf(out, format, args);
#pragma GCC diagnostic pop
    g_string_append(out, pattern->after);
    va_end(args);
}

void pattern_fill_text(const struct pattern *pattern, const char *text, GString *out)
{
    if (!pattern->conversion)
        g_string_append(out, pattern->before);
    else if (text)
        fill(pattern, out, "s", text);
    else
        g_string_append_printf(out, "%*s", pattern->width, "");
}

void pattern_fill_number(const struct pattern *pattern, struct classad_value value, GString *out)
{
    char conversion = pattern->conversion;
    double real = classad_number_or(value, 0);
    bool is_number = classad_is_number(value);
    if (is_number && strchr(REAL_CONVERSIONS, conversion)) {
        fill(pattern, out, (char[]){conversion, 0}, real);
        return;
    }
    if (value.type != CLASSAD_INTEGER && !(is_number && fabs(real) < 0x1p63)) {
        pattern_fill_text(pattern, NULL, out);
        return;
    }
    long long integer = value.type == CLASSAD_INTEGER ? value.integer : (long long)real;
    if (conversion == 'c')
        fill(pattern, out, "c", integer >= ' ' && integer <= '~' ? (int)integer : '?');
    else
        fill(pattern, out, (char[]){'l', 'l', conversion, 0}, integer);
}
