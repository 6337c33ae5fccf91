#include "negotiator/core/toll.h"

#include "negotiator/core/waiting.h"

/* A step takes some 5 ns. */
enum {
    FREE_STEPS = 200000, /* for a search of the farm */
    FREE_STEPS_EACH = 20000,
    STEPS_PAID_PER_MS = 100000,
    CREDIT_MS = 200,
    OFFENCE_MS = MS_PER_S,
    STEPS_PER_JOB = 4000,
};

void toll_forget_first_offence(struct toll *toll)
{
    g_autofree struct offence *offence = g_queue_pop_head(&toll->offences);
    classad_expr_release(offence->requirements);
    classad_expr_release(offence->rank);
}

void toll_finish(struct toll *toll)
{
    while (toll->offences.head)
        toll_forget_first_offence(toll);
}

static void owe(const struct job *job, int64_t more_ms, int64_t now_ms)
{
    int64_t *until_ms = &job->lane->submitter->principal->benched_until_ms;
    *until_ms = MAX(*until_ms, now_ms - CREDIT_MS) + more_ms;
}

bool toll_inspect(struct toll *toll, const struct job *job, const struct classad_effort *before,
                  int64_t now_ms)
{
    const struct classad_effort *after = toll->effort;
    bool offends =
        after->abandoned_queries > before->abandoned_queries ||
        (after->abandoned > before->abandoned && after->steps - before->steps > CLASSAD_MAX_STEPS);
    if (!offends || !toll->is_levied)
        return false;
    struct offence offence = {{job->id.cluster, 0},
                              classad_expr_retain(classad_get(job->ad, "Requirements")),
                              classad_expr_retain(classad_get(job->ad, "Rank"))};
    g_queue_push_tail(&toll->offences, g_memdup2(&offence, sizeof offence));
    owe(job, OFFENCE_MS, now_ms);
    return true;
}

static bool charge(struct toll *toll, const struct job *job, const struct classad_effort *before,
                   uint64_t free_steps, int64_t now_ms)
{
    uint64_t steps = toll->effort->steps - before->steps;
    if (toll->is_levied && steps > free_steps)
        owe(job, 1 + (int64_t)(steps / STEPS_PAID_PER_MS), now_ms);
    return toll_inspect(toll, job, before, now_ms);
}

bool toll_charge(struct toll *toll, const struct job *job, const struct classad_effort *before,
                 int64_t now_ms)
{
    return charge(toll, job, before, FREE_STEPS, now_ms);
}

struct classad_value toll_eval(struct toll *toll, const struct job *job,
                               const struct classad_expr *expr, struct classad_env env,
                               int64_t now_ms)
{
    if (submitter_is_benched(job->lane->submitter, now_ms))
        return CLASSAD_ERROR_VALUE;
    struct classad_effort before = *toll->effort;
    struct classad_value value = classad_eval(expr, env);
    charge(toll, job, &before, FREE_STEPS_EACH, now_ms);
    return value;
}

int toll_work_since(const struct toll *toll, const struct classad_effort *before)
{
    return (int)MIN((toll->effort->steps - before->steps) / STEPS_PER_JOB, INT16_MAX);
}
