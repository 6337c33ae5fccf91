#include "common/config/format.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_WIDTH = 1000
};

struct conversion {
    bool left, zeros, plus, space;
    long width;
    long precision; /* -1 if none */
    char letter;
    const char *rest;
};

/* Appends up to the next conversion, and returns where that is. */
static const char *append_literal(GString *out, const char *format)
{
    while (*format && (format[0] != '%' || format[1] == '%')) {
        g_string_append_c(out, *format);
        format += *format == '%' ? 2 : 1;
    }
    return format;
}

static long read_digits(const char **at)
{
    size_t length = strspn(*at, "0123456789");
    long number = length ? strtol(*at, NULL, 10) : 0;
    *at += length;
    return number;
}

/* Appends what stands before the conversion, which must have one of `letters`. */
static bool begin(GString *out, const char *format, const char *letters, struct conversion *found)
{
    const char *at = append_literal(out, format);
    if (!*at++)
        return false;
    *found = (struct conversion){.precision = -1};
    for (; *at && strchr("-0+ ", *at); at++) {
        found->left |= *at == '-';
        found->zeros |= *at == '0';
        found->plus |= *at == '+';
        found->space |= *at == ' ';
    }
    found->width = read_digits(&at);
    if (*at == '.') {
        at++;
        found->precision = read_digits(&at);
    }
    at += strspn(at, "l");
    found->letter = *at;
    found->rest = at + 1;
    return *at && strchr(letters, *at) && MAX(found->width, found->precision) <= MAX_WIDTH;
}

/* Appends the converted value, signed and padded, and what follows it. */
static bool finish(GString *out, const struct conversion *conversion, GString *value)
{
    bool is_number = conversion->letter != 's';
    if (is_number && g_ascii_isupper(conversion->letter))
        g_string_ascii_up(value);
    if (is_number && *value->str != '-' && (conversion->plus || conversion->space))
        g_string_prepend_c(value, conversion->plus ? '+' : ' ');

    bool zeros = is_number && conversion->zeros && !conversion->left;
    gssize place = zeros ? (gssize)strspn(value->str, "+- ") : 0;
    while (value->len < (size_t)conversion->width)
        g_string_insert_c(value, conversion->left ? -1 : place, zeros ? '0' : ' ');
    g_string_append(out, value->str);
    return !*append_literal(out, conversion->rest);
}

bool format_integer(GString *out, const char *format, int64_t integer)
{
    struct conversion conversion;
    if (!begin(out, format, "diuoxX", &conversion))
        return false;
    g_autoptr(GString) value = g_string_new(NULL);
    int digits = (int)conversion.precision;
    if (conversion.letter == 'o')
        g_string_printf(value, "%.*" PRIo64, digits, (uint64_t)integer);
    else if (g_ascii_tolower(conversion.letter) == 'x')
        g_string_printf(value, "%.*" PRIx64, digits, (uint64_t)integer);
    else
        g_string_printf(value, "%.*" PRId64, digits, integer);
    return finish(out, &conversion, value);
}

bool format_real(GString *out, const char *format, double real)
{
    struct conversion conversion;
    if (!begin(out, format, "fFeEgG", &conversion))
        return false;
    g_autoptr(GString) value = g_string_new(NULL);
    int digits = (int)conversion.precision;
    if (g_ascii_tolower(conversion.letter) == 'f')
        g_string_printf(value, "%.*f", digits, real);
    else if (g_ascii_tolower(conversion.letter) == 'e')
        g_string_printf(value, "%.*e", digits, real);
    else
        g_string_printf(value, "%.*g", digits, real);
    return finish(out, &conversion, value);
}

bool format_string(GString *out, const char *format, const char *string)
{
    struct conversion conversion;
    if (!begin(out, format, "s", &conversion))
        return false;
    g_autoptr(GString) value = g_string_new(string);
    if (conversion.precision >= 0)
        g_string_truncate(value, conversion.precision);
    return finish(out, &conversion, value);
}
