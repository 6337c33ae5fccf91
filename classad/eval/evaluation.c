/* evaluation.c: how an evaluation begins and ends, and what it may use up meanwhile. */
#include "classad/eval/evaluation.h"

#include <math.h>

#include "classad/print.h"
#include "classad/syntax/intern.h"
#include "classad/syntax/node.h"

bool evaluation_spend(struct evaluation *evaluation, size_t bytes)
{
    evaluation->steps_left -= (int64_t)MIN(bytes / BYTES_PER_STEP, CLASSAD_MAX_STEPS + 1);
    evaluation->abandoned |= evaluation->steps_left < 0;
    return !evaluation->abandoned;
}

bool evaluation_spend_on(struct evaluation *evaluation, struct classad_value value)
{
    if (value.type < CLASSAD_LIST || evaluation->abandoned)
        return evaluation_spend(evaluation, evaluation_string_bytes(value));
    g_autoptr(GString) printed = g_string_new(NULL);
    classad_print_value(printed, value, CLASSAD_STYLE_NEW);
    return evaluation_spend(evaluation, printed->len);
}

void *evaluation_take(struct evaluation *evaluation, size_t bytes)
{
    evaluation_spend(evaluation, bytes);
    return classad_arena_take(&evaluation->context->scratch, bytes);
}

struct classad_value evaluation_string(struct evaluation *evaluation, const char *text,
                                       size_t length)
{
    struct classad_string *string = NULL;
    if (!evaluation_spend(evaluation, sizeof *string + length))
        return CLASSAD_ERROR_VALUE;
    string = classad_arena_take(&evaluation->context->scratch, sizeof *string + length + 1);
    char *copy = (char *)(string + 1);
    *(char *)mempcpy(copy, length ? text : "", length) = '\0';
    *string = (struct classad_string){copy, (uint32_t)length, classad_folded_hash(copy, length)};
    return (struct classad_value){.type = CLASSAD_STRING, .string = string};
}

struct classad_value evaluation_list(struct evaluation *evaluation,
                                     const struct classad_value *values, size_t count)
{
    struct classad_list *list = NULL;
    size_t bytes = sizeof *list + count * sizeof *values;
    if (!evaluation_spend(evaluation, bytes))
        return CLASSAD_ERROR_VALUE;
    list = classad_arena_take(&evaluation->context->scratch, bytes);
    *list = (struct classad_list){.count = count, .values = (struct classad_value *)(list + 1)};
    for (size_t i = 0; i < count; i++)
        list->values[i] = values[i];
    return (struct classad_value){.type = CLASSAD_LIST, .list = list};
}

void evaluation_keep(struct evaluation *evaluation, struct classad_expr *expr)
{
    g_ptr_array_add(evaluation->context->kept, expr);
}

/* The scopes are in the scratch arena because the result may be one of them. */
static const struct classad_scope *face_to_face(struct classad_context *context,
                                                struct classad_env env)
{
    struct classad_scope *scopes = classad_arena_take(&context->scratch, 2 * sizeof *scopes);
    scopes[0] = (struct classad_scope){
        .ad = env.my ? env.my : context->empty_ad,
        .target = env.target ? &scopes[1] : NULL,
    };
    scopes[1] = (struct classad_scope){.ad = env.target, .target = &scopes[0]};
    return scopes;
}

bool classad_eval_within(const struct classad_expr *expr, struct classad_env env, int nesting,
                         int64_t steps, struct classad_value *result)
{
    struct classad_context *context = expr->context;
    classad_arena_reset(&context->scratch);
    if (context->kept->len > 0)
        g_ptr_array_set_size(context->kept, 0);
    struct evaluation evaluation = {
        .context = context,
        .now_s = env.now_s,
        .nesting_left = nesting,
        .steps_left = steps,
        .stack = context->stack,
    };
    *result = evaluation_run(&evaluation, expr, face_to_face(context, env));
    context->effort.steps += (uint64_t)(steps - MAX(evaluation.steps_left, -1));
    return !evaluation.abandoned;
}

struct classad_value classad_eval(const struct classad_expr *expr, struct classad_env env)
{
    if (!expr || expr->kind == NODE_LITERAL)
        return expr ? expr->literal : CLASSAD_UNDEFINED_VALUE;
    struct classad_value result;
    bool finished = classad_eval_within(expr, env, CLASSAD_MAX_NESTING, CLASSAD_MAX_STEPS, &result);
    expr->context->effort.abandoned += !finished;
    return finished ? result : CLASSAD_ERROR_VALUE;
}

struct classad_value classad_eval_attribute(const char *name, struct classad_env env)
{
    return classad_eval(classad_get(env.my, name), env);
}

static struct classad_value value_alone(const struct classad *ad, const char *name)
{
    return classad_eval_attribute(name, (struct classad_env){.my = ad});
}

bool classad_boolean_of(const struct classad *ad, const char *name, bool otherwise)
{
    return classad_number_or(value_alone(ad, name), otherwise) != 0;
}

int64_t classad_integer_of(const struct classad *ad, const char *name, int64_t otherwise)
{
    struct classad_value value = value_alone(ad, name);
    if (value.type == CLASSAD_REAL)
        return fabs(value.real) < 0x1p63 ? (int64_t)value.real : otherwise;
    return classad_is_number(value) ? value.integer : otherwise;
}

double classad_real_of(const struct classad *ad, const char *name, double otherwise)
{
    return classad_number_or(value_alone(ad, name), otherwise);
}

const char *classad_string_of(const struct classad *ad, const char *name, const char *otherwise)
{
    struct classad_value value = value_alone(ad, name);
    return value.type == CLASSAD_STRING ? value.string->text : otherwise;
}
