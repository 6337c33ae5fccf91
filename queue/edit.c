#include "queue/edit.h"

#include "classad/eval.h"
#include "common/alternatives.h"
#include "common/config/text.h"
#include "common/nodes.h"
#include "common/shape.h"

/* Besides those that a submitter cannot write either. */
static const char *const pool_attributes[] = {"JobStatus", "GlobalJobId", "ServerTime", NULL};

static const char *const account_attributes[] = {"AccountingGroup", "AcctGroup", "AcctGroupUser",
                                                 NULL};

/* With the account and the resources, what a claim was granted on, and a restart rebuilds it by. */
static const char *const claim_attributes[] = {"ConcurrencyLimits",
                                               SHAPE_DURATION_ATTRIBUTE,
                                               "Evictable",
                                               "NiceUser",
                                               "JobLeaseDuration",
                                               NODE_COUNT_ATTRIBUTE,
                                               NODE_LAUNCH_ATTRIBUTE,
                                               RANKS_ATTRIBUTE,
                                               "ParallelShutdownPolicy",
                                               NULL};

/* What else an alternative may have replaced, and the end of the claim would put back. */
static const char *const adopted_attributes[] = {"Args", "Arguments", "MaxHosts", THREADS_ATTRIBUTE,
                                                 NULL};

static const char *const alternative_attributes[] = {ALTERNATIVES_ATTRIBUTE,
                                                     ALTERNATIVE_ARGUMENTS_ATTRIBUTE, NULL};

static bool is_recorded_by_pool(const struct queue *queue, const struct classad_string *name)
{
    for (int i = 0; i < queue->kinds->count; i++)
        if (text_same(name->text, queue->kinds->kind[i].provisioned))
            return true;
    return classad_find(queue->reserved, name) || text_is_among(name->text, pool_attributes);
}

static struct classad_expr *value_of(const struct classad *job, const char *name, int64_t now_ms)
{
    struct classad_env env = {.my = job, .now_s = whole_seconds(now_ms)};
    return classad_expr_from_value(classad_context_of(job), classad_eval_attribute(name, env));
}

/* An attribute also changes with those that it reads. */
static bool differs(const struct edit *edit, const struct job *job, const struct classad *edited,
                    const char *name)
{
    const struct classad_expr *expr = classad_get(job->ad, name);
    if (expr != classad_get(edited, name))
        return true;
    if (!expr || classad_expr_literal(expr))
        return false;
    OWNED(classad_expr) *before = value_of(job->ad, name, edit->now_ms);
    OWNED(classad_expr) *after = value_of(edited, name, edit->now_ms);
    return before != after;
}

static const char *first_difference(const struct edit *edit, const struct job *job,
                                    const struct classad *edited, const char *const *names)
{
    while (*names && !differs(edit, job, edited, *names))
        names++;
    return *names;
}

static bool check_claim(const struct edit *edit, const struct job *job,
                        const struct classad *edited, struct error *err)
{
    if (!job->claim)
        return true;
    const struct resource_kinds *kinds = edit->queue->kinds;
    const char *name = first_difference(edit, job, edited, account_attributes);
    if (!name)
        name = first_difference(edit, job, edited, claim_attributes);
    if (!name && classad_get(job->ad, "ChosenShape"))
        name = first_difference(edit, job, edited, adopted_attributes);
    for (int i = 0; !name && i < kinds->count; i++)
        if (differs(edit, job, edited, kinds->kind[i].request))
            name = kinds->kind[i].request;
    return !name ||
           error_set(err, "%s cannot change while the job has a slot; hold it first", name);
}

static bool check_protection(const struct edit *edit, const struct job *job,
                             const struct classad *edited, struct error *err)
{
    const struct job_settings *site = edit->queue->site;
    g_auto(GStrv) immutable = text_split_list(site->immutable);
    g_auto(GStrv) protected = text_split_list(site->protected);
    const char *name = first_difference(edit, job, edited, (const char *const *)immutable);
    if (name)
        return error_set(err, "%s cannot change (IMMUTABLE_JOB_ATTRS)", name);
    if (edit->check_account)
        name = first_difference(edit, job, edited, (const char *const *)protected);
    return !name ||
           error_set(err, "only an administrator may change %s (PROTECTED_JOB_ATTRS)", name);
}

/* A new alternative is as good as an edit of what it sets. */
static bool check_alternatives(const struct edit *edit, const struct job *job,
                               const struct classad *edited, struct error *err)
{
    int count = first_difference(edit, job, edited, alternative_attributes)
                    ? alternatives_count(edited)
                    : 0;
    for (int shape = 1; shape <= count; shape++) {
        OWNED(classad) *view = alternatives_view(edited, shape);
        if (!check_protection(edit, job, view, err))
            return error_wrap(err, NOWHERE, "alternative %d", shape);
    }
    return true;
}

/* An account that stays is not checked again: the site may have chosen it. */
static bool check_account(const struct edit *edit, const struct job *job, struct classad *edited,
                          struct error *err)
{
    return !edit->check_account || !first_difference(edit, job, edited, account_attributes) ||
           edit->check_account(edit->check_arg, edited, err);
}

static bool check_priority(const struct edit *edit, struct error *err)
{
    const struct classad_expr *expr = classad_get(edit->changes, "JobPrio");
    const struct classad_value *value = classad_expr_literal(expr);
    if (!expr || (value && value->type == CLASSAD_UNDEFINED) ||
        (value && value->type == CLASSAD_INTEGER && value->integer == (int32_t)value->integer))
        return true;
    return error_set(err, "JobPrio must be a whole number from %d to %d", INT32_MIN, INT32_MAX);
}

/* Requirements and Rank may read what has changed, wherever they are stored. */
static bool vet(const struct edit *edit, struct classad *edited, struct error *err)
{
    OWNED(classad) *layer = classad_create_on(edited);
    for (struct classad_cursor at = {.ad = edit->changes}; classad_next(&at);)
        classad_set(layer, at.attribute.name->text, classad_find(edited, at.attribute.name));
    classad_set(layer, "Requirements", classad_get(edited, "Requirements"));
    classad_set(layer, "Rank", classad_get(edited, "Rank"));
    return screening_vet(layer, edit->sample_slot, edit->now_ms, err);
}

static bool check_size(const struct classad *edited, struct error *err)
{
    size_t bytes = 0;
    for (const struct classad *layer = edited; layer; layer = classad_base(layer))
        bytes += classad_own_bytes(layer);
    return bytes <= JOB_LIMIT_BYTES ||
           error_set(err, "its ad would be larger than %d bytes", JOB_LIMIT_BYTES);
}

static bool make_changes(const struct edit *edit, struct classad *edited, struct error *err)
{
    g_autoptr(GArray) changes = classad_sorted(edit->changes);
    for (size_t i = 0; i < changes->len; i++) {
        struct classad_attribute change = g_array_index(changes, struct classad_attribute, i);
        const struct classad_value *literal = classad_expr_literal(change.expr);
        if (is_recorded_by_pool(edit->queue, change.name))
            return error_set(err, "%s is set by the pool alone", change.name->text);
        if (literal && literal->type == CLASSAD_UNDEFINED)
            classad_remove(edited, change.name->text);
        else
            classad_put(edited, change);
    }
    return !(classad_get(edit->changes, "Requirements") || classad_get(edit->changes, "Rank")) ||
           screening_append(edit->screening, edited, err);
}

struct classad *edit_try(const struct edit *edit, const struct job *job, struct error *err)
{
    OWNED(classad) *edited = classad_copy(job->ad);
    bool passes =
        make_changes(edit, edited, err) && check_priority(edit, err) && check_size(edited, err) &&
        vet(edit, edited, err) && check_protection(edit, job, edited, err) &&
        check_alternatives(edit, job, edited, err) && check_claim(edit, job, edited, err) &&
        check_account(edit, job, edited, err) &&
        screening_judge_shapes(edit->screening, edited, edit->queue->kinds, edit->now_ms, err);
    return passes ? g_steal_pointer(&edited) : NULL;
}
