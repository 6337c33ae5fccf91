/* reflection.c: functions of expressions rather than of values. */
#include "classad/functions/builtins.h"
#include "classad/print.h"
#include "classad/syntax/node.h"

enum {
    PARSE_COST_FACTOR = 64 /* each byte of text may become a node */
};

struct classad_value builtin_eval(const struct call *call)
{
    struct evaluation *evaluation = call->evaluation;
    struct classad_value text = call_to_string(call, call->args[0]);
    if (text.type != CLASSAD_STRING ||
        !evaluation_spend(evaluation, (size_t)PARSE_COST_FACTOR * text.string->length))
        return CLASSAD_ERROR_VALUE;
    struct classad_error err;
    struct classad_expr *expr = classad_parse(evaluation->context, text.string->text,
                                              text.string->length, CLASSAD_SYNTAX_NEW, &err);
    if (!expr)
        return CLASSAD_ERROR_VALUE;
    evaluation_keep(evaluation, expr);
    return evaluation_run(evaluation, expr, call->scope);
}

/* HTCondor's also writes to its log. */
struct classad_value builtin_debug(const struct call *call)
{
    return call->args[0];
}

/* A bare name is sought only in the ad where the call stands. */
struct classad_value builtin_unparse(const struct call *call)
{
    const struct classad_expr *reference = call->quoted;
    if (reference->kind != NODE_NAME && reference->kind != NODE_SELECT)
        return CLASSAD_ERROR_VALUE;
    const struct classad_scope *found_in = NULL;
    const struct classad_expr *expr =
        evaluation_resolve(call->evaluation, reference, call->scope, &found_in);
    g_autoptr(GString) text = g_string_new(NULL);
    if (expr && (reference->kind == NODE_SELECT || found_in == call->scope))
        classad_print(text, expr, CLASSAD_STYLE_NEW);
    return call_buffer(call, text);
}

/* The quoted argument, or the expression of the attribute that it names. */
static const struct classad_expr *expression_meant(const struct call *call)
{
    const struct classad_scope *found_in = NULL;
    const struct classad_expr *expr =
        evaluation_resolve(call->evaluation, call->quoted, call->scope, &found_in);
    return expr ? expr : call->quoted;
}

/* A nested ad's bare names do not usually reach TARGET, but here they must: a job's RequireGPUs
 * is evaluated inside each GPU's ad, and mentions the job's own attributes. So the scopes are
 * copied, with TARGET around them all. */
static const struct classad_scope *open_to_target(struct evaluation *evaluation,
                                                  const struct classad_scope *scope)
{
    if (!scope->enclosing || !scope->target)
        return scope;
    const struct classad_scope *innermost = NULL;
    const struct classad_scope **link = &innermost;
    const struct classad_scope *target = scope->target;
    for (; scope; scope = scope->enclosing) {
        struct classad_scope *copy = evaluation_take(evaluation, sizeof *copy);
        *copy = *scope;
        *link = copy;
        link = &copy->enclosing;
    }
    *link = target;
    return innermost;
}

static struct classad_value eval_inside(const struct call *call, const struct classad_expr *expr,
                                        size_t index)
{
    struct evaluation *evaluation = call->evaluation;
    struct classad_value ad = evaluation_element(evaluation, call->args[0].list, index);
    if (ad.type != CLASSAD_RECORD)
        return ad.type == CLASSAD_UNDEFINED ? ad : CLASSAD_ERROR_VALUE;
    return evaluation_run(evaluation, expr, open_to_target(evaluation, ad.record));
}

struct classad_value builtin_count_matches(const struct call *call)
{
    if (call->args[0].type != CLASSAD_LIST)
        return call->args[0].type == CLASSAD_UNDEFINED ? classad_integer(0) : CLASSAD_ERROR_VALUE;
    const struct classad_expr *expr = expression_meant(call);
    int64_t count = 0;
    for (size_t i = 0; i < call->args[0].list->count && !call->evaluation->abandoned; i++)
        count += classad_is_true(eval_inside(call, expr, i));
    return classad_integer(count);
}

struct classad_value builtin_eval_in_each_context(const struct call *call)
{
    if (call->args[0].type != CLASSAD_LIST)
        return call_refuse(call);
    const struct classad_expr *expr = expression_meant(call);
    g_autoptr(GArray) results = call_values_create();
    for (size_t i = 0; i < call->args[0].list->count; i++) {
        struct classad_value result = eval_inside(call, expr, i);
        if (!evaluation_spend_on(call->evaluation, result))
            return CLASSAD_ERROR_VALUE;
        g_array_append_val(results, result);
    }
    return call_list(call, results);
}
