/* patterns.c: matching and replacing with regular expressions. */
#include <string.h>

#include "classad/functions/builtins.h"
#include "classad/functions/matcher.h"

/* The pattern is always the first argument; where the options stand varies. */
static struct pattern *pattern_of(const struct call *call, size_t options_index)
{
    return pattern_get(call->evaluation, call->args[0].string->text,
                       call_text_or(call, options_index, ""));
}

static struct classad_value matches(const struct call *call, size_t options_index,
                                    const struct classad_string *subject)
{
    struct pattern *pattern = pattern_of(call, options_index);
    return pattern ? pattern_search(pattern, call->evaluation, subject, 0, false)
                   : CLASSAD_ERROR_VALUE;
}

struct classad_value builtin_regexp(const struct call *call)
{
    if (!call_all_are(call, CLASSAD_STRING))
        return call_refuse(call);
    return matches(call, 2, call->args[1].string);
}

/* As if the elements' matches were joined by ||. */
static struct classad_value any_matches(const struct call *call, size_t options_index,
                                        const struct classad_list *list)
{
    struct classad_value otherwise = classad_boolean(false);
    for (size_t i = 0; i < list->count; i++) {
        struct classad_value element = evaluation_element(call->evaluation, list, i);
        if (element.type == CLASSAD_UNDEFINED) {
            otherwise = element;
            continue;
        }
        if (element.type != CLASSAD_STRING)
            return CLASSAD_ERROR_VALUE;
        struct classad_value found = matches(call, options_index, element.string);
        if (found.type == CLASSAD_ERROR || found.integer)
            return found;
    }
    return otherwise;
}

struct classad_value builtin_regexp_member(const struct call *call)
{
    if (call->args[0].type != CLASSAD_STRING || call->args[1].type != CLASSAD_LIST ||
        (call->count > 2 && call->args[2].type != CLASSAD_STRING))
        return call_refuse(call);
    return any_matches(call, 2, call->args[1].list);
}

struct classad_value builtin_regexp_item(const struct call *call)
{
    if (!call_all_are(call, CLASSAD_STRING))
        return CLASSAD_ERROR_VALUE;
    g_autoptr(GArray) items =
        call_items(call, call->args[1].string->text, call_text_or(call, 2, ", "));
    struct classad_list list = {.count = items->len, .values = (void *)items->data};
    return list.count ? any_matches(call, 3, &list) : CLASSAD_UNDEFINED_VALUE;
}

static bool append_span(const struct call *call, GString *out, struct span span)
{
    return call_append(call, out, call->args[1].string->text + span.start, span.end - span.start);
}

static bool append_replacement(const struct call *call, GString *out, const struct pattern *pattern)
{
    const struct classad_string *replacement = call->args[2].string;
    if (!evaluation_spend(call->evaluation, replacement->length))
        return false;
    for (const char *next = replacement->text; *next; next++) {
        struct span group;
        if (*next != '\\' || !g_ascii_isdigit(next[1]))
            g_string_append_c(out, *next);
        else if (!pattern_group(pattern, *++next - '0', &group) || !append_span(call, out, group))
            return false;
    }
    return true;
}

struct classad_value builtin_substitute(const struct call *call)
{
    if (!call_all_are(call, CLASSAD_STRING))
        return call_refuse(call);
    struct pattern *pattern = pattern_of(call, 3);
    if (!pattern)
        return CLASSAD_ERROR_VALUE;
    const char *options = call_text_or(call, 3, "");
    bool keep_the_rest = call->variant & KEEP_THE_REST || strchr(options, 'f');
    bool every_match = call->variant & EVERY_MATCH || strchr(options, 'g');

    const struct classad_string *subject = call->args[1].string;
    g_autoptr(GString) out = g_string_new(NULL);
    struct span match = {0};
    for (bool first = true; first || every_match; first = false) {
        size_t from = match.end;
        bool after_empty = !first && match.start == match.end;
        struct classad_value found =
            pattern_search(pattern, call->evaluation, subject, from, after_empty);
        if (found.type == CLASSAD_ERROR)
            return found;
        if (!found.integer)
            break;
        pattern_group(pattern, 0, &match);
        if (keep_the_rest)
            append_span(call, out, (struct span){from, match.start});
        if (!append_replacement(call, out, pattern))
            return CLASSAD_ERROR_VALUE;
    }
    if (keep_the_rest)
        append_span(call, out, (struct span){match.end, subject->length});
    return call_buffer(call, out);
}
