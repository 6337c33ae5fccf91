#include "queue/job_policy.h"

#include "classad/eval.h"
#include "classad/print.h"
#include "common/instant.h"

enum {
    REASON_LIMIT_BYTES = 1000
};

/* The attributes of a job that make up one of its own rules. */
struct own_rule {
    const char *condition, *reason, *subcode;
    enum verdict_kind kind;
};

static const struct own_rule periodic_rules[PERIODIC_ACTION_COUNT] = {
    [PERIODIC_HOLD] = {"PeriodicHold", "PeriodicHoldReason", "PeriodicHoldSubCode", VERDICT_HOLD},
    [PERIODIC_RELEASE] = {"PeriodicRelease", "PeriodicReleaseReason", .kind = VERDICT_RELEASE},
    [PERIODIC_REMOVE] = {"PeriodicRemove", "PeriodicRemoveReason", .kind = VERDICT_REMOVE},
};
static const struct own_rule exit_hold_rule = {"OnExitHold", "OnExitHoldReason",
                                               "OnExitHoldSubCode", VERDICT_HOLD};
static const struct own_rule exit_remove_rule = {"OnExitRemove", .kind = VERDICT_RUN_AGAIN};

struct hearing {
    const struct job_settings *site;
    const struct classad *job;
    int64_t now_ms;
    struct verdict verdict;
};

/* OnExitRemove is the one that acts by being false. */
static bool calls_for(enum verdict_kind kind, struct classad_value value)
{
    return kind == VERDICT_RUN_AGAIN ? classad_number_or(value, 1) == 0 : classad_is_true(value);
}

static bool may_call_for(enum verdict_kind kind, const struct classad_expr *condition)
{
    const struct classad_value *literal = classad_expr_literal(condition);
    return condition && (!literal || calls_for(kind, *literal));
}

static bool has_own(const struct classad *job, const struct own_rule *rule)
{
    return may_call_for(rule->kind, classad_get(job, rule->condition));
}

bool job_policy_applies(const struct job_settings *site, const struct classad *job)
{
    for (size_t action = 0; site->periodic_interval_ms && action < PERIODIC_ACTION_COUNT;
         action++) {
        const GArray *rules = site->periodic[action];
        for (size_t i = 0; i < rules->len; i++)
            if (may_call_for(VERDICT_HOLD, g_array_index(rules, struct site_rule, i).condition))
                return true;
        if (has_own(job, &periodic_rules[action]))
            return true;
    }
    return has_own(job, &exit_hold_rule) || has_own(job, &exit_remove_rule);
}

static struct classad_value evaluate(const struct classad_expr *expr, const struct classad *job,
                                     int64_t now_ms)
{
    return classad_eval(expr, (struct classad_env){job, job, whole_seconds(now_ms)});
}

char *site_rule_reason(const struct site_rule *rule, const struct classad *job, const char *finding,
                       int64_t now_ms)
{
    struct classad_value given = evaluate(rule->reason, job, now_ms);
    if (given.type == CLASSAD_STRING && given.string->length > 0)
        return g_strndup(given.string->text, MIN(given.string->length, REASON_LIMIT_BYTES));
    g_autoptr(GString) condition = g_string_new(NULL);
    classad_print(condition, rule->condition, CLASSAD_STYLE_LONG);
    return g_strdup_printf("%s %s: %.*s", rule->knob, finding, REASON_LIMIT_BYTES, condition->str);
}

/* What an evaluation did not read cannot change its result: `JobStatus == 2 && time() > x` does not
 * depend on the clock while the job is idle. Returns whether the hearing is over. */
static bool hear(struct hearing *hearing, const struct site_rule *rule, enum verdict_kind kind,
                 enum hold_code code)
{
    const struct classad_effort *effort = classad_context_effort(classad_context_of(hearing->job));
    struct classad_effort before = *effort;
    bool acts = calls_for(kind, evaluate(rule->condition, hearing->job, hearing->now_ms));
    hearing->verdict.may_change |= effort->unsteady_reads > before.unsteady_reads;
    if (acts) {
        double subcode =
            classad_number_or(evaluate(rule->subcode, hearing->job, hearing->now_ms), 0);
        hearing->verdict = (struct verdict){
            kind, code, subcode >= INT32_MIN && subcode <= INT32_MAX ? (int32_t)subcode : 0,
            .reason = site_rule_reason(rule, hearing->job,
                                       kind == VERDICT_RUN_AGAIN ? "is false" : "is true",
                                       hearing->now_ms)};
    }
    bool is_own = code == HOLD_JOB_POLICY;
    if (effort->abandoned == before.abandoned &&
        (!is_own || effort->steps - before.steps <= JOB_POLICY_MAX_STEPS))
        return acts;
    g_free(hearing->verdict.reason);
    hearing->verdict = (struct verdict){
        VERDICT_HOLD, HOLD_TOO_COSTLY,
        .reason = g_strdup_printf("%s takes more than %d steps to evaluate, or refers to itself",
                                  rule->knob, is_own ? JOB_POLICY_MAX_STEPS : CLASSAD_MAX_STEPS)};
    return true;
}

static struct classad_expr *attribute(const struct classad *job, const char *name)
{
    return name ? (struct classad_expr *)classad_get(job, name) : NULL;
}

static bool hear_own(struct hearing *hearing, const struct own_rule *own)
{
    const struct classad *job = hearing->job;
    struct site_rule rule = {(char *)own->condition, .condition = attribute(job, own->condition)};
    if (!rule.condition)
        return false;
    rule.reason = attribute(job, own->reason);
    rule.subcode = attribute(job, own->subcode);
    return hear(hearing, &rule, own->kind, HOLD_JOB_POLICY);
}

static bool hear_site(struct hearing *hearing, enum periodic_action action)
{
    const GArray *rules = hearing->site->periodic[action];
    for (size_t i = 0; i < rules->len; i++)
        if (hear(hearing, &g_array_index(rules, struct site_rule, i), periodic_rules[action].kind,
                 HOLD_SYSTEM_POLICY))
            return true;
    return false;
}

static bool hear_both(struct hearing *hearing, enum periodic_action action)
{
    return hearing->site->periodic_interval_ms > 0 &&
           (hear_own(hearing, &periodic_rules[action]) || hear_site(hearing, action));
}

/* Only a person undoes a person's hold, or one that would only be earned again at a high price. */
static void hear_held(struct hearing *hearing)
{
    int64_t code = classad_integer_of(hearing->job, "HoldReasonCode", 0);
    if (code == HOLD_TOO_COSTLY)
        hear_site(hearing, PERIODIC_REMOVE);
    else if (code == HOLD_USER_REQUEST || !hear_both(hearing, PERIODIC_RELEASE))
        hear_both(hearing, PERIODIC_REMOVE);
    if (code == HOLD_TOO_COSTLY && hearing->verdict.kind == VERDICT_HOLD) {
        g_free(hearing->verdict.reason);
        hearing->verdict = (struct verdict){0};
    }
}

/* The stored RemoteWallClockTime is that of the runs that have ended. Policies expect this one too.
 */
static struct classad *as_running(const struct classad *job)
{
    struct classad *view = classad_create_on((struct classad *)job);
    OWNED(classad_expr) *so_far = classad_parse_builtin(
        classad_context_of(job), "EarlierWallClockTime + (time() - JobCurrentStartDate)");
    classad_set_real(view, "EarlierWallClockTime", classad_real_of(job, "RemoteWallClockTime", 0));
    classad_set(view, "RemoteWallClockTime", so_far);
    return view;
}

struct verdict job_policy_periodic(const struct job_settings *site, const struct classad *job,
                                   enum job_status status, int64_t now_ms)
{
    OWNED(classad) *view = status == JOB_RUNNING ? as_running(job) : NULL;
    struct hearing hearing = {site, view ? view : job, .now_ms = now_ms};
    if (status == JOB_HELD)
        hear_held(&hearing);
    else if (status != JOB_REMOVED && !hear_both(&hearing, PERIODIC_HOLD))
        hear_both(&hearing, PERIODIC_REMOVE);
    return hearing.verdict;
}

struct verdict job_policy_on_exit(const struct job_settings *site, const struct classad *job,
                                  int64_t now_ms)
{
    struct hearing hearing = {site, job, .now_ms = now_ms};
    if (!hear_both(&hearing, PERIODIC_HOLD) && !hear_both(&hearing, PERIODIC_REMOVE) &&
        !hear_own(&hearing, &exit_hold_rule))
        hear_own(&hearing, &exit_remove_rule);
    return hearing.verdict;
}
