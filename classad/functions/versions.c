/* versions.c: the order of version strings, in which 8.9 comes before 8.10. */
#include <string.h>

#include "classad/functions/builtins.h"
#include "classad/syntax/operator.h"

static int64_t digit_count(const char *number)
{
    return (int64_t)strspn(number, "0123456789");
}

/* The last digit of a number never counts as one. */
static int64_t leading_zeros(const char *number)
{
    return MIN((int64_t)strspn(number, "0"), digit_count(number) - 1);
}

/* Where the strings first differ within a number, more leading zeros come first, as in a
 * fraction, and then fewer digits. Otherwise the bytes decide. */
static int64_t compare_versions(const char *a, const char *b)
{
    size_t differs = 0;
    while (a[differs] && a[differs] == b[differs])
        differs++;
    int64_t by_byte = (signed char)a[differs] - (signed char)b[differs];

    size_t start = differs;
    while (start && g_ascii_isdigit(a[start - 1]))
        start--;
    a += start;
    b += start;
    if (!g_ascii_isdigit(*a) || !g_ascii_isdigit(*b))
        return by_byte;
    if (leading_zeros(a) != leading_zeros(b))
        return leading_zeros(b) - leading_zeros(a);
    if (leading_zeros(a) || digit_count(a) == digit_count(b))
        return by_byte;
    return digit_count(a) - digit_count(b);
}

static struct classad_value order_of(const struct call *call, size_t first, size_t second)
{
    struct classad_value a = call_to_string(call, call->args[first]);
    struct classad_value b = call_to_string(call, call->args[second]);
    if (a.type == CLASSAD_UNDEFINED || b.type == CLASSAD_UNDEFINED)
        return CLASSAD_UNDEFINED_VALUE;
    if (a.type != CLASSAD_STRING || b.type != CLASSAD_STRING)
        return CLASSAD_ERROR_VALUE;
    return classad_integer(compare_versions(a.string->text, b.string->text));
}

struct classad_value builtin_versioncmp(const struct call *call)
{
    return order_of(call, 0, 1);
}

struct classad_value builtin_version_is(const struct call *call)
{
    return classad_apply_binary(call->variant, order_of(call, 0, 1), classad_integer(0));
}

struct classad_value builtin_version_in_range(const struct call *call)
{
    if (call->args[1].type == CLASSAD_UNDEFINED || call->args[2].type == CLASSAD_UNDEFINED)
        return CLASSAD_UNDEFINED_VALUE;
    struct classad_value from_least = order_of(call, 0, 1);
    struct classad_value from_greatest = order_of(call, 0, 2);
    if (from_least.type != CLASSAD_INTEGER || from_greatest.type != CLASSAD_INTEGER)
        return CLASSAD_ERROR_VALUE;
    return classad_boolean(from_least.integer >= 0 && from_greatest.integer <= 0);
}
