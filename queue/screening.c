#include "queue/screening.h"

#include "classad/eval.h"
#include "common/alternatives.h"
#include "common/config/text.h"
#include "common/shape.h"
#include "queue/job_policy.h"
#include "queue/transformer.h"

enum {
    STEPS_FOR_ALL_ATTRIBUTES = 4 * CLASSAD_MAX_STEPS
};

struct screening {
    const struct job_settings *site;
    struct transformer *transformer;
    GString *warnings;
    bool *has_warned; /* by requirement */
};

struct screening *screening_create(const struct job_settings *site, const struct classad *reserved)
{
    struct screening *screening = g_new(struct screening, 1);
    *screening = (struct screening){site, transformer_create(site->transforms, reserved),
                                    g_string_new(NULL), g_new0(bool, site->requirements->len)};
    return screening;
}

void screening_destroy(struct screening *screening)
{
    transformer_destroy(screening->transformer);
    g_string_free(screening->warnings, true);
    g_free(screening->has_warned);
    g_free(screening);
}

bool screening_alters(const struct screening *screening)
{
    const struct job_settings *site = screening->site;
    return site->more_requirements || site->default_rank || site->more_rank ||
           site->transforms->len > 0;
}

/* `croft submit` has done this already, if its configuration is the same. */
static bool append(struct classad *job, const char *name, enum classad_chain chain,
                   const struct classad_expr *more, struct error *err)
{
    const struct classad_expr *own = classad_get(job, name);
    if (!more)
        return true;
    OWNED(classad_expr) *both =
        own ? classad_expr_chain(own, chain, more) : classad_expr_retain(more);
    if (!both)
        return error_set(err, "%s is too deep for the site's to be added", name);
    classad_set(job, name, both);
    return true;
}

/* As a submit file without `rank` leaves it. */
static bool is_unranked(const struct classad *job)
{
    const struct classad_expr *rank = classad_get(job, "Rank");
    const struct classad_value *literal = classad_expr_literal(rank);
    return !rank || (literal && literal->type == CLASSAD_REAL && literal->real == 0);
}

bool screening_append(const struct screening *screening, struct classad *job, struct error *err)
{
    const struct job_settings *site = screening->site;
    if ((site->default_rank || site->more_rank) && is_unranked(job))
        classad_set(job, "Rank", site->default_rank);
    return append(job, "Rank", CLASSAD_CHAIN_SUM, site->more_rank, err) &&
           append(job, "Requirements", CLASSAD_CHAIN_AND, site->more_requirements, err);
}

struct classad *screening_alter(struct screening *screening, const struct classad *job,
                                int64_t now_ms, struct error *err)
{
    OWNED(classad) *joined = classad_copy(job);
    if (!screening_append(screening, joined, err))
        return NULL;
    return transformer_apply(screening->transformer, joined, now_ms, err);
}

bool screening_judge(struct screening *screening, const struct classad *job, int64_t now_ms,
                     struct error *err)
{
    const GArray *rules = screening->site->requirements;
    struct classad_env env = {job, job, whole_seconds(now_ms)};
    for (size_t i = 0; i < rules->len; i++) {
        const struct site_rule *rule = &g_array_index(rules, struct site_rule, i);
        if (screening->has_warned[i] || classad_is_true(classad_eval(rule->condition, env)))
            continue;
        g_autofree char *reason = site_rule_reason(rule, job, "is not met", now_ms);
        if (!rule->is_warning)
            return error_set(err, "%s", reason);
        g_string_append_printf(screening->warnings, "%s\n", reason);
        screening->has_warned[i] = true;
    }
    return true;
}

bool screening_judge_shapes(struct screening *screening, const struct classad *job,
                            const struct resource_kinds *kinds, int64_t now_ms, struct error *err)
{
    struct shape shape;
    if (!shape_of_job(job, NULL, kinds, now_ms, &shape, err) || !alternatives_check(job, err) ||
        !screening_judge(screening, job, now_ms, err))
        return false;
    for (int other = alternatives_count(job); other > 0; other--) {
        OWNED(classad) *view = alternatives_view(job, other);
        if (!screening_judge_shapes(screening, view, kinds, now_ms, err))
            return error_wrap(err, NOWHERE, "alternative %d", other);
    }
    return true;
}

const char *screening_warnings(const struct screening *screening)
{
    return screening->warnings->str;
}

/* An attribute that merely refers to itself is cheap, and is `error` to whoever reads it. */
static bool vet_attribute(struct classad_attribute attribute, struct classad_env env,
                          struct error *err)
{
    const char *name = attribute.name->text;
    const struct classad_effort *effort = classad_context_effort(classad_context_of(env.my));
    struct classad_effort before = *effort;
    classad_eval(attribute.expr, env);
    if (effort->steps - before.steps > CLASSAD_MAX_STEPS)
        return error_set(err, "%.200s takes more than %d steps to evaluate", name,
                         CLASSAD_MAX_STEPS);
    if (effort->abandoned > before.abandoned &&
        (text_same(name, "Requirements") || text_same(name, "Rank")))
        return error_set(err, "%s refers to itself, or follows more than %d references in a row",
                         name, CLASSAD_MAX_NESTING);
    return true;
}

bool screening_vet(const struct classad *job, const struct classad *slot, int64_t now_ms,
                   struct error *err)
{
    static const char *const words[] = {"MY", "TARGET", "CurrentTime", NULL};
    struct classad_env env = {job, slot, whole_seconds(now_ms)};
    const struct classad_effort *effort = classad_context_effort(classad_context_of(job));
    uint64_t last_step = effort->steps + STEPS_FOR_ALL_ATTRIBUTES;
    for (struct classad_cursor at = {.ad = job, .own = true}; classad_next(&at);) {
        if (at.attribute.expr && text_is_among(at.attribute.name->text, words))
            return error_set(err,
                             "%s means something in every expression, and cannot be an attribute",
                             at.attribute.name->text);
        if (!vet_attribute(at.attribute, env, err))
            return false;
        if (effort->steps > last_step)
            return error_set(err, "its attributes together take more than %d steps to evaluate",
                             STEPS_FOR_ALL_ATTRIBUTES);
    }
    return true;
}
