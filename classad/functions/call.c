#include "classad/functions/call.h"

#include <errno.h>
#include <string.h>

#include "classad/print.h"

static size_t count_of_type(const struct call *call, enum classad_type type)
{
    size_t count = 0;
    for (size_t i = 0; i < call->count; i++)
        count += call->args[i].type == type;
    return count;
}

bool call_any_is(const struct call *call, enum classad_type type)
{
    return count_of_type(call, type) > 0;
}

bool call_all_are(const struct call *call, enum classad_type type)
{
    return count_of_type(call, type) == call->count;
}

struct classad_value call_refuse(const struct call *call)
{
    bool unknown = call_any_is(call, CLASSAD_UNDEFINED) && !call_any_is(call, CLASSAD_ERROR);
    return unknown ? CLASSAD_UNDEFINED_VALUE : CLASSAD_ERROR_VALUE;
}

const char *call_text_or(const struct call *call, size_t index, const char *otherwise)
{
    bool given = index < call->count && call->args[index].type == CLASSAD_STRING;
    return given ? call->args[index].string->text : otherwise;
}

struct classad_value call_to_string(const struct call *call, struct classad_value value)
{
    if (call->evaluation->abandoned)
        return CLASSAD_ERROR_VALUE;
    if (value.type <= CLASSAD_ERROR || value.type == CLASSAD_STRING)
        return value;
    g_autoptr(GString) printed = g_string_new(NULL);
    classad_print_value(printed, value, CLASSAD_STYLE_NEW);
    if (value.type != CLASSAD_ABSTIME && value.type != CLASSAD_RELTIME)
        return call_buffer(call, printed);
    /* Of relTime("01:30"), only what is between the quotes. */
    const char *start = strchr(printed->str, '"') + 1;
    return evaluation_string(call->evaluation, start, strcspn(start, "\""));
}

struct classad_value call_read_number(const char *text)
{
    char *real_end = NULL;
    char *integer_end = NULL;
    double real = g_ascii_strtod(text, &real_end);
    if (real_end == text)
        return CLASSAD_ERROR_VALUE;
    errno = 0;
    int64_t integer = g_ascii_strtoll(text, &integer_end, 10);
    return integer_end == real_end && !errno ? classad_integer(integer) : classad_real(real);
}

/* An integer or a real, whichever loses nothing. */
static struct classad_value to_number(struct classad_value value)
{
    switch (value.type) {
    case CLASSAD_BOOLEAN:
    case CLASSAD_ABSTIME:
        return classad_integer(value.integer);
    case CLASSAD_RELTIME:
        return classad_real(value.real);
    case CLASSAD_STRING:
        return call_read_number(value.string->text);
    case CLASSAD_LIST:
    case CLASSAD_RECORD:
        return CLASSAD_ERROR_VALUE;
    default:
        return value;
    }
}

struct classad_value call_to_real(struct classad_value value)
{
    struct classad_value number = to_number(value);
    if (number.type != CLASSAD_INTEGER)
        return number;
    /* An integer cannot keep the sign of "-0". */
    return classad_real(value.type == CLASSAD_STRING ? g_ascii_strtod(value.string->text, NULL)
                                                     : (double)number.integer);
}

struct classad_value call_to_integer(struct classad_value value)
{
    value = to_number(value);
    return value.type == CLASSAD_REAL ? call_integer_from(value.real) : value;
}

struct classad_value call_integer_from(double real)
{
    return real >= -0x1p63 && real < 0x1p63 ? classad_integer((int64_t)real) : CLASSAD_ERROR_VALUE;
}

struct classad_value call_text(const struct call *call, const char *text)
{
    return evaluation_string(call->evaluation, text, strlen(text));
}

struct classad_value call_buffer(const struct call *call, const GString *buffer)
{
    return evaluation_string(call->evaluation, buffer->str, buffer->len);
}

struct classad_value call_list(const struct call *call, const GArray *values)
{
    return evaluation_list(call->evaluation, (const void *)values->data, values->len);
}

bool call_append(const struct call *call, GString *out, const char *text, size_t length)
{
    if (!evaluation_spend(call->evaluation, length))
        return false;
    g_string_append_len(out, text, (gssize)length);
    return true;
}

GArray *call_values_create(void)
{
    return g_array_new(false, false, sizeof(struct classad_value));
}

GArray *call_elements(const struct call *call, const struct classad_list *list)
{
    GArray *elements = call_values_create();
    for (size_t i = 0; i < list->count && !call->evaluation->abandoned; i++) {
        struct classad_value element = evaluation_element(call->evaluation, list, i);
        g_array_append_val(elements, element);
    }
    return elements;
}

GArray *call_items(const struct call *call, const char *text, const char *delimiters)
{
    GArray *items = call_values_create();
    size_t delimiter_count = strlen(delimiters);
    while (*text && evaluation_spend(call->evaluation, delimiter_count)) {
        const char *start = text;
        const char *end = text + strcspn(text, delimiters);
        text = *end ? end + 1 : end;
        while (start < end && g_ascii_isspace(*start))
            start++;
        while (start < end && g_ascii_isspace(end[-1]))
            end--;
        if (start == end)
            continue;
        struct classad_value item = evaluation_string(call->evaluation, start, end - start);
        if (item.type == CLASSAD_STRING)
            g_array_append_val(items, item);
    }
    return items;
}
