#include "startd/core/policy.h"

#include <inttypes.h>
#include <math.h>

#include "classad/eval.h"
#include "common/shape.h"

static const struct duration {
    const char *attribute;
    const char *words;
    enum hold_code hold;
} durations[] = {
    {SHAPE_DURATION_ATTRIBUTE, "job duration", HOLD_JOB_DURATION_EXCEEDED},
    {"AllowedExecuteDuration", "execute duration", HOLD_EXECUTE_DURATION_EXCEEDED},
};

static bool holds(struct look *look, enum policy_knob knob)
{
    return classad_is_true(look_at_policy(look, knob));
}

static int64_t milliseconds_or(struct classad_value seconds, int64_t otherwise_ms)
{
    double number = classad_number_or(seconds, NAN);
    return isnan(number) ? otherwise_ms : llround(CLAMP(number, 0, INT32_MAX) * MS_PER_S);
}

/* All claims are looked at on the same beat, so that the startd wakes once for them. */
static int64_t next_poll_ms(const struct startd_settings *settings, int64_t now_ms)
{
    return now_ms - now_ms % settings->polling_interval_ms + settings->polling_interval_ms;
}

static bool is_never(const struct startd_settings *settings, enum policy_knob knob)
{
    const struct classad_value *value = classad_expr_literal(settings->policy[knob]);
    return value && !classad_is_true(*value);
}

bool startd_watches_jobs(const struct startd_settings *settings)
{
    return !is_never(settings, POLICY_PREEMPT) ||
           (!is_never(settings, POLICY_WANT_SUSPEND) && !is_never(settings, POLICY_SUSPEND));
}

/* Not at once: a job that is evicted as it starts would be matched again without end. */
int64_t policy_first_ruling_ms(const struct startd_settings *settings, const struct claim *claim,
                               int64_t now_ms)
{
    bool left_alone = claim->phase >= CLAIM_VACATING ? is_never(settings, POLICY_KILL)
                                                     : !startd_watches_jobs(settings);
    return left_alone ? NEVER : next_poll_ms(settings, now_ms);
}

/* Declared durations */

/* The shortest that the job declares, or NULL. */
static const struct duration *duration_of(const struct classad *job, int64_t *allowed_s)
{
    const struct duration *shortest = NULL;
    for (const struct duration *row = durations; row < durations + G_N_ELEMENTS(durations); row++) {
        const char *name = row->attribute;
        int64_t seconds = classad_get(job, name) ? classad_integer_of(job, name, 0) : 0;
        if (seconds > 0 && (!shortest || seconds < *allowed_s)) {
            shortest = row;
            *allowed_s = MIN(seconds, INT32_MAX);
        }
    }
    return shortest;
}

/* The last second is the job's, so that `sleep 60` fits in 60. */
int64_t policy_overdue_ms(const struct classad *job, int64_t started_ms)
{
    int64_t allowed_s = 0;
    return duration_of(job, &allowed_s) ? started_ms + (allowed_s + 1) * MS_PER_S - 1 : NEVER;
}

static struct verdict overdue_verdict(const struct claim *claim)
{
    int64_t allowed_s = 0;
    const struct duration *duration = duration_of(claim->job, &allowed_s);
    return (struct verdict){
        .reason = g_strdup_printf("the job exceeded its allowed %s of %" PRId64 " s",
                                  duration->words, allowed_s),
        .hold = duration->hold,
    };
}

/* Eviction */

/* A job that wants longer than the machine gives may spend its retirement on that. */
static int64_t vacate_ms(struct look *look, int64_t retirement_left_ms)
{
    int64_t given_ms = milliseconds_or(look_at_policy(look, POLICY_VACATE_TIME), 0);
    int64_t wanted_ms = milliseconds_or(look_at_job(look, "JobMaxVacateTime"), given_ms);
    return MIN(wanted_ms, MAX(given_ms, retirement_left_ms));
}

int64_t policy_vacate_ms(struct look *look)
{
    return vacate_ms(look, 0);
}

/* NEVER if the job is left to finish. */
static int64_t retirement_left_ms(struct look *look, bool only_draining)
{
    int64_t given_ms =
        milliseconds_or(look_at_policy(look, POLICY_RETIREMENT_TIME), only_draining ? NEVER : 0);
    if (given_ms == NEVER)
        return NEVER;
    int64_t wanted_ms = milliseconds_or(look_at_job(look, "MaxJobRetirementTime"), given_ms);
    return MIN(given_ms, wanted_ms) - claim_run_ms(look->claim, look->now_ms);
}

static struct verdict hold_verdict(struct look *look)
{
    int64_t subcode = (int64_t)fmin(
        fmax(classad_number_or(look_at_policy(look, POLICY_HOLD_SUBCODE), 0), INT32_MIN),
        INT32_MAX);
    struct classad_value reason = look_at_policy(look, POLICY_HOLD_REASON);
    bool explained = reason.type == CLASSAD_STRING && reason.string->length > 0;
    return (struct verdict){
        .reason = g_strdup(explained ? reason.string->text : "the machine's WANT_HOLD is true"),
        .hold = HOLD_MACHINE_POLICY,
        .subcode = (int32_t)subcode,
    };
}

static void evict(struct look *look, struct ruling *ruling, int64_t time_to_vacate_ms)
{
    const char *asked = look->claim->eviction_reason;
    bool gently = look->claim->eviction != EVICT_FAST && holds(look, POLICY_WANT_VACATE);
    ruling->phase = gently ? CLAIM_VACATING : CLAIM_KILLING;
    ruling->vacate_ms = gently ? time_to_vacate_ms : 0;
    if (ruling->preempted && holds(look, POLICY_WANT_HOLD))
        ruling->verdict = hold_verdict(look);
    else
        ruling->verdict.reason = g_strdup(asked ? asked : "the machine's PREEMPT is true");
}

/* The soft signal comes early enough for the hard one to fall on the end of the retirement. */
static void retire(struct look *look, struct ruling *ruling)
{
    bool only_draining = look->claim->eviction == EVICT_DRAINING && !ruling->preempted;
    int64_t left_ms = retirement_left_ms(look, only_draining);
    ruling->phase = CLAIM_RETIRING;
    if (left_ms == NEVER)
        return;
    int64_t notice_ms = holds(look, POLICY_WANT_VACATE) ? vacate_ms(look, left_ms) : 0;
    if (left_ms <= notice_ms)
        evict(look, ruling, notice_ms);
    else if (look->claim->phase != CLAIM_SUSPENDED)
        ruling->again_ms = look->now_ms + left_ms - notice_ms;
}

/* Phases */

/* A job that the machine would rather suspend is not preempted until it is suspended. */
static void rule_on_running(struct look *look, struct ruling *ruling)
{
    const struct claim *claim = look->claim;
    bool started = claim->started_ms != NEVER;
    bool suspended = claim->phase == CLAIM_SUSPENDED;
    bool suspensible = started && !suspended && holds(look, POLICY_WANT_SUSPEND);
    if (started && !suspensible && !ruling->preempted)
        ruling->preempted = holds(look, POLICY_PREEMPT);

    ruling->phase = CLAIM_BUSY;
    if (ruling->preempted || claim->eviction != EVICT_REPRIEVE)
        retire(look, ruling);
    if (ruling->phase >= CLAIM_VACATING)
        return;
    if (suspended ? !holds(look, POLICY_CONTINUE) : suspensible && holds(look, POLICY_SUSPEND))
        ruling->phase = CLAIM_SUSPENDED;
}

static void rule_on_vacating(struct look *look, struct ruling *ruling)
{
    const struct claim *claim = look->claim;
    if (claim->eviction == EVICT_FAST || claim->kill_ms <= look->now_ms || holds(look, POLICY_KILL))
        ruling->phase = CLAIM_KILLING;
    else
        ruling->again_ms = claim->kill_ms;
}

struct ruling policy_rule(struct look *look)
{
    const struct claim *claim = look->claim;
    struct ruling ruling = {claim->phase, .preempted = claim->preempted, .again_ms = NEVER};
    if (claim->phase == CLAIM_KILLING)
        return ruling;
    if (claim->phase == CLAIM_VACATING) {
        rule_on_vacating(look, &ruling);
    } else if (claim->eviction >= EVICT_QUICK) {
        evict(look, &ruling, policy_vacate_ms(look));
    } else if (claim->overdue_ms <= look->now_ms) {
        ruling.phase = CLAIM_VACATING;
        ruling.verdict = overdue_verdict(claim);
        ruling.vacate_ms = policy_vacate_ms(look);
    } else {
        rule_on_running(look, &ruling);
    }
    if (look->fleeting)
        ruling.again_ms = MIN(ruling.again_ms, next_poll_ms(look->settings, look->now_ms));
    return ruling;
}
