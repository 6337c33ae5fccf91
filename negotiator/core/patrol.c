#include "negotiator/core/patrol.h"

#include <inttypes.h>

#include "negotiator/core/toll.h"

#include "queue/lifecycle.h"

/* A few milliseconds' worth, in steps of evaluation. */
enum {
    STEP_BUDGET = 1000000,
    STEPS_PER_JOB = 1000,
};

int64_t patrol_due_ms(const struct claims *claims)
{
    if (claims->farm->toll->offences.head)
        return 0;
    const struct job *first = heap_first(&claims->queue->agenda);
    return first ? first->look_ms : NEVER;
}

static void look_at(struct claims *claims, struct job *job, int64_t now_ms)
{
    struct queue *queue = claims->queue;
    int64_t interval_ms = queue->site->periodic_interval_ms;
    struct verdict verdict = {.may_change = true};
    if (job->status == JOB_IDLE || job->look_ms != LOOK_AT_ONCE)
        verdict = job_policy_periodic(queue->site, job->ad, job->status, now_ms);
    queue_plan_look(queue, job,
                    verdict.may_change ? (now_ms / interval_ms + 1) * interval_ms : NEVER);
    if (verdict.kind != VERDICT_NONE) {
        note(claims->notes, LOG_LEVEL_DEBUG, "job %d.%d: %s", job->id.cluster, job->id.proc,
             verdict.reason);
        claims_obey(claims, job, &verdict, now_ms);
    } else if (!verdict.may_change) {
        job_drop_if_stuck(queue, job);
    }
    g_free(verdict.reason);
}

static void hold_offender(struct claims *claims, struct job *job, int64_t now_ms)
{
    g_autofree char *reason = g_strdup_printf(
        "matching it is too much work: its Requirements, Rank or requests take more than %d steps "
        "for one slot, or %" PRId64 " for all (MAX_EVALUATION_STEPS)",
        CLASSAD_MAX_STEPS, claims->queue->site->max_steps);
    claims_obey(claims, job, &(struct verdict){VERDICT_HOLD, HOLD_TOO_COSTLY, .reason = reason},
                now_ms);
}

/* One job a call. To find each out by itself would cost as much again. */
static void follow_up_offence(struct claims *claims, struct offence *offence, int64_t now_ms)
{
    struct job *job = queue_first_from(claims->queue, offence->next);
    if (!job || job->id.cluster != offence->next.cluster) {
        note(claims->notes, LOG_LEVEL_WARNING,
             "cluster %d has jobs that are too much work to match: they are held",
             offence->next.cluster);
        toll_forget_first_offence(claims->farm->toll);
        return;
    }
    offence->next.proc = job->id.proc + 1;
    if (job->status == JOB_IDLE && classad_get(job->ad, "Requirements") == offence->requirements &&
        classad_get(job->ad, "Rank") == offence->rank)
        hold_offender(claims, job, now_ms);
}

void patrol_work(struct claims *claims, int64_t now_ms)
{
    const struct classad_effort *effort = classad_context_effort(claims->farm->context);
    for (int64_t left = STEP_BUDGET; left > 0 && patrol_due_ms(claims) <= now_ms;) {
        uint64_t before = effort->steps;
        struct offence *offence = g_queue_peek_head(&claims->farm->toll->offences);
        if (offence)
            follow_up_offence(claims, offence, now_ms);
        else
            look_at(claims, heap_first(&claims->queue->agenda), now_ms);
        left -= STEPS_PER_JOB + (int64_t)(effort->steps - before);
    }
}
