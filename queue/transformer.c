#include "queue/transformer.h"

#include "classad/print.h"
#include "common/config/condition.h"
#include "common/config/evaluate.h"
#include "common/config/expand.h"
#include "common/config/text.h"
#include "common/instant.h"

/* Stands in a macro for a string that would run on past the quote that follows it. */
#define UNQUOTABLE "\001"

struct transformer {
    const GPtrArray *transforms;
    const struct classad *untouchable;
    struct macros *macros;

    /* While one is at work. */
    const struct transform *transform;
    const struct classad *before;
    struct classad *job;
    int64_t now_s;
    struct error *err;
};

static struct classad_value evaluate(const struct transformer *self,
                                     const struct classad_expr *expr, const struct classad *job)
{
    return classad_eval(expr, (struct classad_env){job, job, self->now_s});
}

/* A user's string stays text: it names no macro, and ends no string that it is put in. NULL for an
 * attribute that is absent. */
static char *macro_text(const struct classad_expr *expr)
{
    const struct classad_value *literal = classad_expr_literal(expr);
    if (!expr)
        return NULL;
    GString *text = g_string_new(NULL);
    if (literal && literal->type == CLASSAD_STRING) {
        g_string_append(text, literal->string->text);
        g_string_append(text, g_str_has_suffix(text->str, "\\") ? UNQUOTABLE : "");
    } else {
        classad_print(text, expr, CLASSAD_STYLE_LONG);
    }
    GString *safe = g_string_sized_new(text->len);
    for (const char *c = text->str; *c; c++) {
        if (*c == '"' && literal)
            g_string_append_c(safe, '\\');
        g_string_append_c(safe, *c);
        if (*c == '$')
            g_string_append(safe, "(DOLLAR)");
    }
    g_string_free(text, true);
    return g_string_free(safe, false);
}

static struct classad_expr *value_of(const struct transformer *self,
                                     const struct classad_expr *expr)
{
    return classad_expr_from_value(classad_context_of(self->job), evaluate(self, expr, self->job));
}

static char *builtin_macro(void *arg, const char *name)
{
    const struct transformer *self = arg;
    const char *computed = text_after(name, TRANSFORM_VALUE_PREFIX);
    if (computed) {
        OWNED(classad_expr) *value = value_of(self, classad_get(self->job, computed));
        return macro_text(value);
    }
    const char *attribute = text_after(name, "MY.");
    return attribute ? macro_text(classad_get(self->job, attribute))
                     : g_strdup(g_hash_table_lookup(self->transform->knobs, name));
}

struct transformer *transformer_create(const GPtrArray *transforms,
                                       const struct classad *untouchable)
{
    struct transformer *self = g_new(struct transformer, 1);
    *self = (struct transformer){transforms, untouchable,
                                 .macros = macros_create(NULL, builtin_macro, self)};
    return self;
}

void transformer_destroy(struct transformer *transformer)
{
    if (transformer)
        macros_destroy(transformer->macros);
    g_free(transformer);
}

/* Each of the next three gives NULL on failure. */
static char *expanded(const struct transformer *self, const char *text)
{
    g_autofree char *result = expand(self->macros, text, NOWHERE, self->err);
    if (!result || !strstr(result, UNQUOTABLE))
        return g_steal_pointer(&result);
    error_set(self->err, "a string that ends in a backslash cannot be put in a macro");
    return NULL;
}

static char *name_from(const struct transformer *self, const char *text)
{
    g_autofree char *name = expanded(self, text);
    return name && transform_check_name(name, self->err) ? g_steal_pointer(&name) : NULL;
}

static struct classad_expr *expression_of(const struct transformer *self,
                                          const struct transform_step *step)
{
    if (step->expr)
        return classad_expr_retain(step->expr);
    g_autofree char *text = expanded(self, step->text);
    return text ? evaluate_parse(classad_context_of(self->job), text, self->err) : NULL;
}

static void change(struct transformer *self, const char *name, const struct classad_expr *expr)
{
    if (!classad_get(self->untouchable, name))
        classad_set(self->job, name, expr);
    macros_forget_builtins(self->macros);
}

static bool run_setting(struct transformer *self, const struct transform_step *step)
{
    g_autofree char *name = name_from(self, step->name);
    if (name && step->verb == TRANSFORM_DEFAULT && classad_get(self->job, name))
        return true;
    OWNED(classad_expr) *expr = name ? expression_of(self, step) : NULL;
    if (!expr)
        return false;
    bool evaluates = step->verb == TRANSFORM_EVALSET || step->verb == TRANSFORM_EVALMACRO;
    OWNED(classad_expr) *value = evaluates ? value_of(self, expr) : classad_expr_retain(expr);
    if (step->verb != TRANSFORM_EVALMACRO) {
        change(self, name, value);
        return true;
    }
    g_autofree char *text = macro_text(value);
    return macros_assign(self->macros, name, text, NOWHERE, self->err);
}

/* `to` is unused for a deletion. */
static void move(struct transformer *self, enum transform_verb verb, const char *from,
                 const char *to)
{
    OWNED(classad_expr) *expr = classad_expr_retain(classad_get(self->job, from));
    if (expr && verb != TRANSFORM_COPY)
        change(self, from, NULL);
    if (expr && verb != TRANSFORM_DELETE)
        change(self, to, expr);
}

static bool move_named(struct transformer *self, const struct transform_step *step)
{
    g_autofree char *from = name_from(self, step->name);
    g_autofree char *to = from && step->text ? name_from(self, step->text) : NULL;
    if (!from || (step->text && !to))
        return false;
    move(self, step->verb, from, to);
    return true;
}

static bool move_matching(struct transformer *self, const struct transform_step *step)
{
    g_autofree char *form = expanded(self, step->text ? step->text : "\\0");
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (struct classad_cursor at = {.ad = self->job}; form && classad_next(&at);)
        if (g_regex_match(step->pattern, at.attribute.name->text, 0, NULL))
            g_ptr_array_add(names, g_strdup(at.attribute.name->text));
    g_ptr_array_sort(names, text_compare_elements);
    for (size_t i = 0; i < names->len; i++) {
        g_autoptr(GMatchInfo) match = NULL;
        g_regex_match(step->pattern, names->pdata[i], 0, &match);
        g_autofree char *to = g_match_info_expand_references(match, form, NULL);
        if (step->text && !transform_check_name(to ? to : form, self->err))
            return false;
        move(self, step->verb, names->pdata[i], to);
    }
    return form != NULL;
}

static bool run_requirements(struct transformer *self, const struct transform_step *step,
                             size_t *next)
{
    OWNED(classad_expr) *expr = expression_of(self, step);
    if (expr && !classad_is_true(evaluate(self, expr, self->before))) {
        classad_release(self->job);
        self->job = classad_retain(self->before);
        *next = self->transform->steps->len;
    }
    return expr != NULL;
}

static bool run_step(struct transformer *self, const struct transform_step *step, size_t *next)
{
    bool holds = false;
    switch (step->verb) {
    case TRANSFORM_MACRO:
        return macros_assign(self->macros, step->name, step->text, NOWHERE, self->err);
    case TRANSFORM_COPY:
    case TRANSFORM_RENAME:
    case TRANSFORM_DELETE:
        return step->pattern ? move_matching(self, step) : move_named(self, step);
    case TRANSFORM_REQUIREMENTS:
        return run_requirements(self, step, next);
    case TRANSFORM_IF:
    case TRANSFORM_JUMP:
        if (step->text && !condition_holds(self->macros, step->text, NOWHERE, &holds, self->err))
            return false;
        *next = holds ? *next : step->target;
        return true;
    default:
        return run_setting(self, step);
    }
}

/* Wherever it stands, a condition that needs no macro spares a job the steps before it. */
static bool is_ruled_out(const struct transformer *self)
{
    const GArray *steps = self->transform->steps;
    for (size_t i = 0; i < steps->len; i++) {
        const struct transform_step *step = &g_array_index(steps, struct transform_step, i);
        if (step->verb == TRANSFORM_REQUIREMENTS && step->expr &&
            !classad_is_true(evaluate(self, step->expr, self->job)))
            return true;
    }
    return false;
}

static bool run_transform(struct transformer *self)
{
    OWNED(classad) *before = self->job;
    self->before = before;
    self->job = classad_copy(before);
    macros_forget_all(self->macros);
    const GArray *steps = self->transform->steps;
    for (size_t next = 0; next < steps->len;) {
        const struct transform_step *step = &g_array_index(steps, struct transform_step, next++);
        if (!run_step(self, step, &next))
            return error_wrap(self->err, NOWHERE, "%s (%s:%d)", self->transform->knob,
                              step->origin.file, step->origin.line);
    }
    return true;
}

struct classad *transformer_apply(struct transformer *transformer, const struct classad *job,
                                  int64_t now_ms, struct error *err)
{
    transformer->job = classad_retain(job);
    transformer->now_s = whole_seconds(now_ms);
    transformer->err = err;
    for (size_t i = 0; transformer->job && i < transformer->transforms->len; i++) {
        transformer->transform = transformer->transforms->pdata[i];
        if (!is_ruled_out(transformer) && !run_transform(transformer))
            g_clear_pointer(&transformer->job, classad_release);
    }
    return g_steal_pointer(&transformer->job);
}

/* NULL if the step names none. */
static const char *untouchable_in(const struct transform_step *step,
                                  const struct classad *untouchable)
{
    bool changes_first = step->verb >= TRANSFORM_SET && step->verb != TRANSFORM_COPY;
    bool changes_second = step->verb == TRANSFORM_COPY || step->verb == TRANSFORM_RENAME;
    if (changes_first && step->name && classad_get(untouchable, step->name))
        return step->name;
    return changes_second && classad_get(untouchable, step->text) ? step->text : NULL;
}

bool transforms_respect(const GPtrArray *transforms, const struct classad *untouchable,
                        struct error *err)
{
    for (size_t i = 0; i < transforms->len; i++) {
        const struct transform *transform = transforms->pdata[i];
        for (size_t j = 0; j < transform->steps->len; j++) {
            const struct transform_step *step =
                &g_array_index(transform->steps, struct transform_step, j);
            const char *name = untouchable_in(step, untouchable);
            if (name)
                return error_at(err, step->origin, "%s: %s is the pool's own record, and stays",
                                transform->knob, name);
        }
    }
    return true;
}
