/* string_lists.c: strings such as "a, b, c" as sets. Their sums are in lists.c. */
#include <string.h>

#include "classad/functions/builtins.h"

/* HTCondor's tests of membership split at any blank, its other functions only at a space. */
static const char commas_and_spaces[] = ", ";
static const char commas_and_blanks[] = ", \t\r\n";

struct classad_value builtin_count_items(const struct call *call)
{
    if (!call_all_are(call, CLASSAD_STRING))
        return CLASSAD_ERROR_VALUE;
    g_autoptr(GArray) items =
        call_items(call, call->args[0].string->text, call_text_or(call, 1, commas_and_spaces));
    return classad_integer(items->len);
}

/* `undefined` stands for an empty string, unless both of the first two arguments are that. */
static bool fit_for_membership(const struct call *call)
{
    for (size_t i = 0; i < call->count; i++)
        if (call->args[i].type != CLASSAD_STRING && call->args[i].type != CLASSAD_UNDEFINED)
            return false;
    return true;
}

static bool both_undefined(const struct call *call)
{
    return call->args[0].type == CLASSAD_UNDEFINED && call->args[1].type == CLASSAD_UNDEFINED;
}

static GArray *items_of(const struct call *call, size_t index, const char *usual_delimiters)
{
    return call_items(call, call_text_or(call, index, ""), call_text_or(call, 2, usual_delimiters));
}

static int compare_kept(const void *a, const void *b)
{
    const struct classad_value *left = a;
    const struct classad_value *right = b;
    return strcmp(left->string->text, right->string->text);
}

static int compare_folded(const void *a, const void *b)
{
    const struct classad_value *left = a;
    const struct classad_value *right = b;
    return g_ascii_strcasecmp(left->string->text, right->string->text);
}

static GCompareFunc comparison_for(const struct call *call)
{
    return call->variant == CASE_KEPT ? compare_kept : compare_folded;
}

struct classad_value builtin_item_member(const struct call *call)
{
    if (!fit_for_membership(call))
        return CLASSAD_ERROR_VALUE;
    if (both_undefined(call))
        return CLASSAD_UNDEFINED_VALUE;
    g_autoptr(GArray) items = items_of(call, 1, commas_and_blanks);
    for (size_t i = 0; i < items->len && call->args[0].type == CLASSAD_STRING; i++)
        if (!comparison_for(call)(&call->args[0], &g_array_index(items, struct classad_value, i)))
            return classad_boolean(true);
    return classad_boolean(false);
}

/* Whether any item of the first list is (or, without `present`, is not) in the second. */
static bool any_item(const struct call *call, const char *usual_delimiters, bool present)
{
    g_autoptr(GArray) sought = items_of(call, 0, usual_delimiters);
    g_autoptr(GArray) among = items_of(call, 1, usual_delimiters);
    GCompareFunc compare = comparison_for(call);
    g_array_sort(among, compare);
    for (size_t i = 0; i < sought->len; i++) {
        struct classad_value item = value_at(sought, i);
        if (g_array_binary_search(among, &item, compare, NULL) == present)
            return true;
    }
    return false;
}

struct classad_value builtin_items_subset(const struct call *call)
{
    if (!fit_for_membership(call))
        return CLASSAD_ERROR_VALUE;
    if (both_undefined(call))
        return CLASSAD_UNDEFINED_VALUE;
    return classad_boolean(!any_item(call, commas_and_blanks, false));
}

struct classad_value builtin_items_intersect(const struct call *call)
{
    if (!call_all_are(call, CLASSAD_STRING))
        return call_refuse(call);
    return classad_boolean(any_item(call, commas_and_spaces, true));
}
