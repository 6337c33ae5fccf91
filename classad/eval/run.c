/* run.c: the bytecode machine. */
#include "classad/eval/access.h"
#include "classad/eval/program.h"
#include "classad/syntax/intern.h"

static struct classad_value list_at(struct evaluation *evaluation, const struct classad_expr *node,
                                    const struct classad_scope *scope)
{
    struct classad_list *list = evaluation_take(evaluation, sizeof *list);
    *list = (struct classad_list){.count = node->count, .exprs = node->children, .scope = scope};
    return (struct classad_value){.type = CLASSAD_LIST, .list = list};
}

static struct classad_value record_at(struct evaluation *evaluation,
                                      const struct classad_expr *node,
                                      const struct classad_scope *scope)
{
    struct classad_scope *inner = evaluation_take(evaluation, sizeof *inner);
    *inner = (struct classad_scope){node->record, scope, scope->target};
    return (struct classad_value){.type = CLASSAD_RECORD, .record = inner};
}

static struct classad_value apply(struct evaluation *evaluation, enum classad_operator op,
                                  struct classad_value left, struct classad_value right)
{
    if (left.type == CLASSAD_STRING)
        evaluation_spend(evaluation, MIN(left.string->length, evaluation_string_bytes(right)));
    return classad_apply_binary(op, left, right);
}

/* Pays for the reading of string arguments, so that no function need. */
static struct classad_value invoke(const struct function *function, const struct call *call)
{
    for (size_t i = 0; i < call->count; i++)
        if (!evaluation_spend(call->evaluation, evaluation_string_bytes(call->args[i])))
            return CLASSAD_ERROR_VALUE;
    if (function->traits & (CLASSAD_READS_CLOCK | CLASSAD_VARIES))
        call->evaluation->context->effort.unsteady_reads++;
    return function->run(call);
}

static struct classad_value execute(struct evaluation *evaluation, const struct instruction *code,
                                    const struct classad_scope *scope)
{
    struct classad_value *const bottom = evaluation->stack;
    struct classad_value *end = bottom; /* just past the top */
    const struct classad_expr *quoted = NULL;

    for (const struct instruction *next = code; !evaluation->abandoned;) {
        const struct instruction *now = next++;
        evaluation->stack = end;
        switch ((enum opcode)now->opcode) {
        case DO_CONSTANT:
            *end++ = now->node->literal;
            break;
        case DO_FAIL:
            *end++ = CLASSAD_ERROR_VALUE;
            break;
        case DO_NAME:
            *end++ = evaluation_name(evaluation, now->node->name, scope);
            break;
        case DO_ROOT_NAME:
            *end++ = evaluation_root_name(evaluation, now->node->name, scope);
            break;
        case DO_SCOPED:
            *end++ = evaluation_scoped(evaluation, now->node, scope);
            break;
        case DO_LIST:
            *end++ = list_at(evaluation, now->node, scope);
            break;
        case DO_RECORD:
            *end++ = record_at(evaluation, now->node, scope);
            break;
        case DO_SELECT:
            end[-1] = evaluation_select(evaluation, end[-1], now->node->name);
            break;
        case DO_SUBSCRIPT:
            end--;
            end[-1] = evaluation_subscript(evaluation, end[-1], *end);
            break;
        case DO_UNARY:
            end[-1] = classad_apply_unary(now->op, end[-1]);
            break;
        case DO_BINARY:
            end--;
            end[-1] = apply(evaluation, now->op, end[-1], *end);
            break;
        case DO_BINARY_CONSTANT:
            end[-1] = apply(evaluation, now->op, end[-1], now->node->literal);
            break;
        case DO_SHORT_CIRCUIT:
            if (classad_short_circuits(now->op, &end[-1]))
                next = code + now->operand;
            break;
        case DO_BRANCH:
            end[-1] = classad_as_condition(end[-1]);
            if (end[-1].type != CLASSAD_BOOLEAN)
                next = code + now->operand - 1;
            else if (!(--end)->integer)
                next = code + now->operand;
            break;
        case DO_JUMP:
            next = code + now->operand;
            break;
        case DO_QUOTE:
            quoted = now->node;
            break;
        case DO_CALL: {
            end -= now->operand;
            struct call call = {
                .evaluation = evaluation,
                .scope = scope,
                .quoted = g_steal_pointer(&quoted),
                .args = end,
                .count = now->operand,
                .variant = now->function->variant,
            };
            *end = invoke(now->function, &call);
            end++;
            break;
        }
        case DO_RETURN:
            evaluation->stack = bottom;
            return *bottom;
        }
    }
    return CLASSAD_ERROR_VALUE;
}

struct classad_value evaluation_run(struct evaluation *evaluation, const struct classad_expr *expr,
                                    const struct classad_scope *scope)
{
    if (expr->kind == NODE_LITERAL)
        return evaluation->abandoned ? CLASSAD_ERROR_VALUE : expr->literal;
    if (!evaluation_descend(evaluation, expr->size))
        return CLASSAD_ERROR_VALUE;
    const struct classad_program *program = expr->program;
    struct classad_value value = execute(
        evaluation, program && program->code ? program->code : classad_compile(expr), scope);
    evaluation->nesting_left++;
    return value;
}
