#include "common/alternatives.h"

#include "classad/files.h"
#include "common/config/text.h"
#include "common/nodes.h"
#include "common/shape.h"

static struct classad_value list_of(const struct classad *job, const char *name)
{
    const struct classad_expr *expr = classad_get(job, name);
    return expr ? classad_eval(expr, (struct classad_env){0}) : CLASSAD_UNDEFINED_VALUE;
}

static struct classad_value item_of(const struct classad *job, const char *name, int shape)
{
    struct classad_value list = list_of(job, name);
    if (list.type != CLASSAD_LIST || (size_t)shape > list.list->count || !list.list->exprs)
        return CLASSAD_UNDEFINED_VALUE;
    OWNED(classad_expr) *item = classad_expr_retain(list.list->exprs[shape - 1]);
    return classad_eval(item, (struct classad_env){0});
}

int alternatives_count(const struct classad *job)
{
    struct classad_value list = list_of(job, ALTERNATIVES_ATTRIBUTE);
    return list.type == CLASSAD_LIST ? (int)MIN(list.list->count, ALTERNATIVE_LIMIT) : 0;
}

static bool belongs_to_shape(const char *name)
{
    static const char *const names[] = {NODE_COUNT_ATTRIBUTE,     "MaxHosts",
                                        RANKS_ATTRIBUTE,          THREADS_ATTRIBUTE,
                                        SHAPE_DURATION_ATTRIBUTE, NULL};
    return text_after(name, "Request") || text_is_among(name, names);
}

bool alternatives_check(const struct classad *job, struct error *err)
{
    if (!classad_get(job, ALTERNATIVES_ATTRIBUTE))
        return true;
    struct classad_value list = list_of(job, ALTERNATIVES_ATTRIBUTE);
    if (list.type != CLASSAD_LIST || list.list->count > ALTERNATIVE_LIMIT)
        return error_set(err, ALTERNATIVES_ATTRIBUTE " is not a list of at most %d ads",
                         ALTERNATIVE_LIMIT);
    for (int shape = 1; shape <= alternatives_count(job); shape++) {
        struct classad_value item = item_of(job, ALTERNATIVES_ATTRIBUTE, shape);
        if (item.type != CLASSAD_RECORD)
            return error_set(err, "alternative %d is not an ad", shape);
        for (struct classad_cursor at = {.ad = item.record->ad}; classad_next(&at);)
            if (!belongs_to_shape(at.attribute.name->text))
                return error_set(err, "alternative %d sets %.200s, which is no part of a shape",
                                 shape, at.attribute.name->text);
    }
    return true;
}

/* Here and in apply(), `undefined` stands for an attribute that is not there. */
static struct classad *changes_for(const struct classad *job, int shape)
{
    struct classad *changes = classad_create(classad_context_of(job));
    struct classad_value item = item_of(job, ALTERNATIVES_ATTRIBUTE, shape);
    if (item.type == CLASSAD_RECORD)
        for (struct classad_cursor at = {.ad = item.record->ad}; classad_next(&at);)
            if (belongs_to_shape(at.attribute.name->text))
                classad_put(changes, at.attribute);
    struct classad_value arguments = item_of(job, ALTERNATIVE_ARGUMENTS_ATTRIBUTE, shape);
    if (arguments.type == CLASSAD_STRING) {
        classad_set_value(changes, "Arguments", arguments);
        classad_set_value(changes, "Args", CLASSAD_UNDEFINED_VALUE);
    }
    return changes;
}

static void apply(struct classad *job, const struct classad *changes)
{
    for (struct classad_cursor at = {.ad = changes}; classad_next(&at);) {
        const struct classad_value *literal = classad_expr_literal(at.attribute.expr);
        bool is_gone = literal && literal->type == CLASSAD_UNDEFINED;
        classad_set(job, at.attribute.name->text, is_gone ? NULL : at.attribute.expr);
    }
}

struct classad *alternatives_view(const struct classad *job, int shape)
{
    OWNED(classad) *changes = changes_for(job, shape);
    struct classad *view = classad_copy(job);
    apply(view, changes);
    classad_remove(view, ALTERNATIVES_ATTRIBUTE);
    return view;
}

void alternatives_adopt(struct classad *job, int shape)
{
    OWNED(classad) *changes = changes_for(job, shape);
    OWNED(classad) *own = classad_create(classad_context_of(job));
    for (struct classad_cursor at = {.ad = changes}; classad_next(&at);) {
        const struct classad_expr *expr = classad_find(job, at.attribute.name);
        if (expr)
            classad_set(own, at.attribute.name->text, expr);
        else
            classad_set_value(own, at.attribute.name->text, CLASSAD_UNDEFINED_VALUE);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    classad_encode(text, own);
    apply(job, changes);
    classad_set_string(job, "OwnShape", text->str);
    classad_set_integer(job, "ChosenShape", shape);
}

void alternatives_revert(struct classad *job)
{
    const char *text = classad_string_of(job, "OwnShape", NULL);
    struct classad_error fault;
    OWNED(classad) *own =
        text ? classad_decode(classad_context_of(job), text, strlen(text), &fault) : NULL;
    if (!own)
        return;
    apply(job, own);
    classad_remove(job, "OwnShape");
    classad_remove(job, "ChosenShape");
}
