/* lists.c: measuring, summing up and searching lists. */
#include <string.h>

#include "classad/functions/builtins.h"
#include "classad/syntax/operator.h"

struct classad_value builtin_size(const struct call *call)
{
    struct classad_value value = call->args[0];
    if (value.type == CLASSAD_STRING)
        return classad_integer(value.string->length);
    if (value.type == CLASSAD_LIST)
        return classad_integer((int64_t)value.list->count);
    if (value.type != CLASSAD_RECORD)
        return call_refuse(call);
    size_t count = classad_count(value.record->ad);
    evaluation_spend(call->evaluation, count * sizeof(struct classad_attribute));
    return classad_integer((int64_t)count);
}

static struct classad_value combine(enum summary summary, struct classad_value so_far,
                                    struct classad_value next)
{
    if (summary == SUMMARY_SUM || summary == SUMMARY_AVERAGE)
        return classad_apply_binary(OP_ADD, so_far, next);
    enum classad_operator beats = summary == SUMMARY_LEAST ? OP_LESS : OP_GREATER;
    struct classad_value best =
        classad_is_true(classad_apply_binary(beats, next, so_far)) ? next : so_far;
    bool any_real = so_far.type == CLASSAD_REAL || next.type == CLASSAD_REAL;
    return any_real ? call_to_real(best) : call_to_integer(best);
}

/* The sum, least or greatest of the `*count` values that are defined; `undefined` if none is. */
static struct classad_value fold(enum summary summary, const GArray *values, int64_t *count)
{
    struct classad_value result = CLASSAD_UNDEFINED_VALUE;
    for (size_t i = 0; i < values->len; i++) {
        struct classad_value next = value_at(values, i);
        if (next.type == CLASSAD_UNDEFINED)
            continue;
        if (!classad_is_number(next))
            return CLASSAD_ERROR_VALUE;
        result = (*count)++ ? combine(summary, result, next) : next;
    }
    return result;
}

struct classad_value builtin_summarize(const struct call *call)
{
    if (call->args[0].type != CLASSAD_LIST)
        return call_refuse(call);
    g_autoptr(GArray) elements = call_elements(call, call->args[0].list);
    int64_t count = 0;
    struct classad_value result = fold(call->variant, elements, &count);
    if (result.type == CLASSAD_UNDEFINED && call->variant <= SUMMARY_AVERAGE)
        return classad_integer(0);
    if (call->variant == SUMMARY_AVERAGE)
        return classad_apply_binary(OP_DIVIDE, result, classad_real((double)count));
    return result;
}

/* Unlike avg(), the average of whole numbers is whole, and of nothing a real. */
struct classad_value builtin_summarize_items(const struct call *call)
{
    if (!call_all_are(call, CLASSAD_STRING))
        return CLASSAD_ERROR_VALUE;
    g_autoptr(GArray) items =
        call_items(call, call->args[0].string->text, call_text_or(call, 1, ", "));
    for (size_t i = 0; i < items->len; i++) {
        struct classad_value *item = &g_array_index(items, struct classad_value, i);
        const char *text = item->string->text;
        *item = call_read_number(text);
        if (text[strspn(text, "+-0123456789")])
            *item = call_to_real(*item);
    }
    int64_t count = 0;
    struct classad_value result = fold(call->variant, items, &count);
    if (result.type == CLASSAD_UNDEFINED && call->variant <= SUMMARY_AVERAGE)
        return classad_real(0);
    if (call->variant == SUMMARY_AVERAGE)
        return classad_apply_binary(OP_DIVIDE, result, classad_integer(count));
    return result;
}

static struct classad_value compare_element(const struct call *call, enum classad_operator op,
                                            size_t index, struct classad_value with)
{
    struct classad_value element = evaluation_element(call->evaluation, call->args[1].list, index);
    return classad_apply_binary(op, element, with);
}

struct classad_value builtin_member(const struct call *call)
{
    struct classad_value sought = call->args[0];
    struct classad_value list = call->args[1];
    bool loosely = call->variant == OP_EQUAL;
    if (list.type == CLASSAD_UNDEFINED || (loosely && sought.type == CLASSAD_UNDEFINED))
        return CLASSAD_UNDEFINED_VALUE;
    if (list.type != CLASSAD_LIST || sought.type >= CLASSAD_LIST ||
        (loosely && sought.type == CLASSAD_ERROR))
        return CLASSAD_ERROR_VALUE;
    for (size_t i = 0; i < list.list->count && !call->evaluation->abandoned; i++)
        if (classad_is_true(compare_element(call, call->variant, i, sought)))
            return classad_boolean(true);
    return classad_boolean(false);
}

static enum classad_operator comparison_named(const char *name)
{
    static const char *const names[] = {
        [OP_LESS] = "<",    [OP_LESS_OR_EQUAL] = "<=",
        [OP_GREATER] = ">", [OP_GREATER_OR_EQUAL] = ">=",
        [OP_EQUAL] = "==",  [OP_NOT_EQUAL] = "!=",
        [OP_IS] = "is",     [OP_IS_NOT] = "isnt",
    };
    for (enum classad_operator op = OP_LESS; op <= OP_IS_NOT; op++)
        if (g_str_equal(names[op], name))
            return op;
    return OP_NONE;
}

struct classad_value builtin_compare_elements(const struct call *call)
{
    if (call->args[0].type == CLASSAD_UNDEFINED)
        return CLASSAD_UNDEFINED_VALUE;
    enum classad_operator op = comparison_named(call_text_or(call, 0, ""));
    struct classad_value list = call->args[1];
    if (op != OP_NONE && list.type == CLASSAD_UNDEFINED)
        return CLASSAD_UNDEFINED_VALUE;
    if (op == OP_NONE || list.type != CLASSAD_LIST)
        return CLASSAD_ERROR_VALUE;

    bool decisive = call->variant == FOR_ANY;
    for (size_t i = 0; i < list.list->count && !call->evaluation->abandoned; i++) {
        struct classad_value holds = compare_element(call, op, i, call->args[2]);
        if (holds.type == CLASSAD_ERROR)
            return holds;
        if (classad_is_true(holds) == decisive)
            return classad_boolean(decisive);
    }
    return classad_boolean(!decisive);
}
