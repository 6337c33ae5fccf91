#include "classad/eval/access.h"

#include "classad/syntax/intern.h"
#include "classad/syntax/node.h"

enum {
    HOP_COST_BYTES = BYTES_PER_STEP /* from a nested ad to the one around it */
};

/* An attribute and the scope that holds it, or else, with neither, a word or nothing. */
struct meaning {
    const struct classad_expr *expr;
    const struct classad_scope *scope;
};

static struct meaning find_in(struct evaluation *evaluation, const struct classad_scope *scope,
                              const struct classad_string *name)
{
    bool paid = name->length < FREE_NAME_BYTES || evaluation_spend(evaluation, name->length);
    return (struct meaning){scope && paid ? classad_find(scope->ad, name) : NULL, scope};
}

/* TARGET is the one word that an attribute of an enclosing ad can hide. */
static struct meaning find_outwards(struct evaluation *evaluation,
                                    const struct classad_scope *scope,
                                    const struct classad_string *name)
{
    struct meaning found = find_in(evaluation, scope, name);
    if (found.expr || !scope->enclosing)
        return found;
    enum classad_word word = classad_string_word(name);
    while (!found.expr && found.scope->enclosing && (word == WORD_NONE || word == WORD_TARGET) &&
           evaluation_spend(evaluation, HOP_COST_BYTES))
        found = find_in(evaluation, found.scope->enclosing, name);
    return found;
}

static struct meaning find_bare(struct evaluation *evaluation, const struct classad_scope *scope,
                                const struct classad_string *name)
{
    struct meaning found = find_outwards(evaluation, scope, name);
    if (found.expr || scope->enclosing || classad_string_word(name) != WORD_NONE)
        return found;
    return find_in(evaluation, scope->target, name);
}

static struct classad_value record_or_undefined(const struct classad_scope *scope)
{
    return scope ? (struct classad_value){.type = CLASSAD_RECORD, .record = scope}
                 : CLASSAD_UNDEFINED_VALUE;
}

static struct classad_value word_value(const struct evaluation *evaluation, enum classad_word word,
                                       const struct classad_scope *scope)
{
    switch (word) {
    case WORD_MY:
        return record_or_undefined(scope);
    case WORD_TARGET:
        return record_or_undefined(scope->target);
    case WORD_PARENT:
        return record_or_undefined(scope->enclosing);
    case WORD_CURRENT_TIME:
        evaluation->context->effort.unsteady_reads++;
        return classad_integer(evaluation->now_s);
    default:
        return CLASSAD_UNDEFINED_VALUE;
    }
}

static struct classad_value value_of(struct evaluation *evaluation, struct meaning found,
                                     const struct classad_string *name,
                                     const struct classad_scope *scope)
{
    if (found.expr)
        return evaluation_run(evaluation, found.expr, found.scope);
    return word_value(evaluation, classad_string_word(name), scope);
}

struct classad_value evaluation_name(struct evaluation *evaluation,
                                     const struct classad_string *name,
                                     const struct classad_scope *scope)
{
    return value_of(evaluation, find_bare(evaluation, scope, name), name, scope);
}

/* In a match the outermost scope is the one that joins the two ads, and it has no attributes. */
struct classad_value evaluation_root_name(struct evaluation *evaluation,
                                          const struct classad_string *name,
                                          const struct classad_scope *scope)
{
    while (scope->enclosing && evaluation_spend(evaluation, HOP_COST_BYTES))
        scope = scope->enclosing;
    return scope->target ? CLASSAD_UNDEFINED_VALUE : evaluation_name(evaluation, name, scope);
}

struct classad_value evaluation_scoped(struct evaluation *evaluation,
                                       const struct classad_expr *selection,
                                       const struct classad_scope *scope)
{
    const struct classad_string *word = selection->children[0]->name;
    struct classad_value base = scope->enclosing || classad_hides_words(scope->ad)
                                    ? evaluation_name(evaluation, word, scope)
                                    : word_value(evaluation, classad_string_word(word), scope);
    return evaluation_select(evaluation, base, selection->name);
}

static struct classad_value select_from_each(struct evaluation *evaluation,
                                             const struct classad_list *list,
                                             const struct classad_string *name)
{
    if (!evaluation_descend(evaluation, (int64_t)list->count))
        return CLASSAD_ERROR_VALUE;
    struct classad_list *selected = evaluation_take(evaluation, sizeof *selected);
    *selected = (struct classad_list){
        .count = list->count,
        .values = evaluation_take(evaluation, list->count * sizeof(struct classad_value)),
    };
    for (size_t i = 0; i < list->count; i++) {
        selected->values[i] =
            evaluation_select(evaluation, evaluation_element(evaluation, list, i), name);
        evaluation_spend_on(evaluation, selected->values[i]);
    }
    evaluation->nesting_left++;
    return (struct classad_value){.type = CLASSAD_LIST, .list = selected};
}

struct classad_value evaluation_select(struct evaluation *evaluation, struct classad_value base,
                                       const struct classad_string *name)
{
    if (base.type == CLASSAD_RECORD)
        return value_of(evaluation, find_outwards(evaluation, base.record, name), name,
                        base.record);
    if (base.type == CLASSAD_LIST)
        return select_from_each(evaluation, base.list, name);
    return base.type == CLASSAD_UNDEFINED ? base : CLASSAD_ERROR_VALUE;
}

struct classad_value evaluation_subscript(struct evaluation *evaluation, struct classad_value base,
                                          struct classad_value index)
{
    if (base.type == CLASSAD_ERROR || index.type == CLASSAD_ERROR)
        return CLASSAD_ERROR_VALUE;
    if (base.type == CLASSAD_UNDEFINED || index.type == CLASSAD_UNDEFINED)
        return CLASSAD_UNDEFINED_VALUE;
    if (base.type == CLASSAD_LIST && index.type == CLASSAD_INTEGER &&
        (uint64_t)index.integer < base.list->count)
        return evaluation_element(evaluation, base.list, (size_t)index.integer);
    if (base.type != CLASSAD_RECORD || index.type != CLASSAD_STRING)
        return CLASSAD_ERROR_VALUE;
    const struct classad_expr *expr = find_in(evaluation, base.record, index.string).expr;
    return expr ? evaluation_run(evaluation, expr, base.record) : CLASSAD_UNDEFINED_VALUE;
}

struct classad_value evaluation_element(struct evaluation *evaluation,
                                        const struct classad_list *list, size_t index)
{
    struct classad_value element = list->exprs
                                       ? evaluation_run(evaluation, list->exprs[index], list->scope)
                                       : list->values[index];
    bool paid = evaluation_spend(evaluation, sizeof element + evaluation_string_bytes(element));
    return paid ? element : CLASSAD_ERROR_VALUE;
}

const struct classad_expr *evaluation_resolve(struct evaluation *evaluation,
                                              const struct classad_expr *reference,
                                              const struct classad_scope *scope,
                                              const struct classad_scope **found_in)
{
    struct meaning found = {0};
    if (reference->kind == NODE_NAME) {
        found = find_bare(evaluation, scope, reference->name);
    } else if (reference->kind == NODE_SELECT) {
        struct classad_value base = evaluation_run(evaluation, reference->children[0], scope);
        if (base.type == CLASSAD_RECORD)
            found = find_outwards(evaluation, base.record, reference->name);
    }
    *found_in = found.scope;
    return found.expr;
}
