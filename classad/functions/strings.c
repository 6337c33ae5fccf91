/* strings.c: putting strings together and taking them apart. */
#include <string.h>

#include "classad/functions/builtins.h"

struct classad_value builtin_strcat(const struct call *call)
{
    g_autoptr(GString) whole = g_string_new(NULL);
    for (size_t i = 0; i < call->count; i++) {
        struct classad_value part = call_to_string(call, call->args[i]);
        if (part.type != CLASSAD_STRING)
            return part;
        call_append(call, whole, part.string->text, part.string->length);
    }
    return call_buffer(call, whole);
}

/* Passes over `undefined` parts, unless there are no others. */
static struct classad_value join(const struct call *call, struct classad_value separator,
                                 const struct classad_value *parts, size_t count)
{
    g_autoptr(GString) whole = g_string_new(NULL);
    separator = call_to_string(call, separator);
    if (separator.type == CLASSAD_ERROR)
        return separator;
    size_t joined = 0;
    for (size_t i = 0; i < count; i++) {
        struct classad_value part = call_to_string(call, parts[i]);
        if (part.type == CLASSAD_ERROR)
            return part;
        if (part.type == CLASSAD_UNDEFINED)
            continue;
        if (joined++ && separator.type == CLASSAD_STRING)
            call_append(call, whole, separator.string->text, separator.string->length);
        call_append(call, whole, part.string->text, part.string->length);
    }
    return count && !joined ? CLASSAD_UNDEFINED_VALUE : call_buffer(call, whole);
}

/* join(separator, part...), join(separator, list) or join(list). */
struct classad_value builtin_join(const struct call *call)
{
    if (!call->count)
        return call_text(call, "");
    struct classad_value last = call->args[call->count - 1];
    if (call->count > 2 || last.type != CLASSAD_LIST)
        return join(call, call->args[0], call->args + 1, call->count - 1);
    g_autoptr(GArray) parts = call_elements(call, last.list);
    struct classad_value separator = call->count == 2 ? call->args[0] : CLASSAD_UNDEFINED_VALUE;
    return join(call, separator, (const void *)parts->data, parts->len);
}

/* A negative offset counts from the end, and a negative length leaves that much off the end. */
struct classad_value builtin_substr(const struct call *call)
{
    if (call_any_is(call, CLASSAD_UNDEFINED))
        return CLASSAD_UNDEFINED_VALUE;
    struct classad_value offset = call->args[1];
    struct classad_value length = call->count > 2 ? call->args[2] : classad_integer(INT64_MAX);
    if (call->args[0].type != CLASSAD_STRING || offset.type != CLASSAD_INTEGER ||
        length.type != CLASSAD_INTEGER)
        return CLASSAD_ERROR_VALUE;

    const struct classad_string *whole = call->args[0].string;
    int64_t size = whole->length;
    int64_t start = offset.integer < 0 ? MAX(size + offset.integer, 0) : MIN(offset.integer, size);
    int64_t rest = size - start;
    int64_t kept = length.integer < 0 ? MAX(rest + length.integer, 0) : MIN(length.integer, rest);
    return evaluation_string(call->evaluation, whole->text + start, kept);
}

struct classad_value builtin_change_case(const struct call *call)
{
    struct classad_value value = call_to_string(call, call->args[0]);
    if (value.type != CLASSAD_STRING)
        return value;
    g_autofree char *changed = call->variant == CASE_UPPER
                                   ? g_ascii_strup(value.string->text, -1)
                                   : g_ascii_strdown(value.string->text, -1);
    return call_text(call, changed);
}

struct classad_value builtin_strcmp(const struct call *call)
{
    if (call_any_is(call, CLASSAD_UNDEFINED))
        return CLASSAD_UNDEFINED_VALUE;
    struct classad_value a = call_to_string(call, call->args[0]);
    struct classad_value b = call_to_string(call, call->args[1]);
    if (a.type != CLASSAD_STRING || b.type != CLASSAD_STRING)
        return CLASSAD_ERROR_VALUE;
    int order = call->variant == CASE_KEPT ? strcmp(a.string->text, b.string->text)
                                           : g_ascii_strcasecmp(a.string->text, b.string->text);
    return classad_integer((order > 0) - (order < 0));
}

/* A run of separators parts two items. Only where one that is not a blank comes twice, as in
 * "a,,b" or "a, ,b", is there an empty item between. */
struct classad_value builtin_split(const struct call *call)
{
    if (!call_all_are(call, CLASSAD_STRING))
        return CLASSAD_ERROR_VALUE;
    const char *separators = call_text_or(call, 1, ", \t");
    size_t separator_count = strlen(separators);
    g_autoptr(GArray) items = call_values_create();
    const char *next = call->args[0].string->text;
    char latest_mark = '\0';
    while (*next && evaluation_spend(call->evaluation, separator_count)) {
        size_t length = strcspn(next, separators);
        if (length || *next == latest_mark) {
            struct classad_value item = evaluation_string(call->evaluation, next, length);
            g_array_append_val(items, item);
        }
        if (length)
            latest_mark = '\0';
        else if (!g_ascii_isspace(*next))
            latest_mark = *next;
        next += MAX(length, 1);
    }
    return call_list(call, items);
}

struct classad_value builtin_split_name(const struct call *call)
{
    if (call->args[0].type != CLASSAD_STRING)
        return CLASSAD_ERROR_VALUE;
    const char *name = call->args[0].string->text;
    const char *at = strchr(name, '@');
    struct classad_value parts[] = {
        [PART_BEFORE_AT] = evaluation_string(call->evaluation, name, at ? at - name : 0),
        [PART_AFTER_AT] = call_text(call, at ? at + 1 : ""),
    };
    if (!at)
        parts[call->variant] = call->args[0];
    return evaluation_list(call->evaluation, parts, G_N_ELEMENTS(parts));
}
