#include "negotiator/core/actions.h"

enum {
    REASON_LIMIT_BYTES = 4096
};

struct acting {
    struct claims *claims;
    enum job_action action;
    const struct asker *asker;
    const char *reason;
    int64_t now_ms;
    struct page page;
};

static const char *const commands[] = {
    [ACTION_REMOVE] = "rm",
    [ACTION_HOLD] = "hold",
    [ACTION_RELEASE] = "release",
};

static const char *refusal(const struct acting *acting, const struct job *job)
{
    if (!asker_commands(acting->asker, job->ad))
        return "belongs to another user";
    if (job->status == JOB_REMOVED)
        return "is already being removed";
    if (acting->action == ACTION_HOLD && job->status == JOB_HELD)
        return "is already held";
    if (acting->action == ACTION_RELEASE && job->status != JOB_HELD)
        return "is not held";
    return NULL;
}

static void carry_out(const struct acting *acting, struct job *job)
{
    static const enum verdict_kind kinds[] = {
        [ACTION_REMOVE] = VERDICT_REMOVE,
        [ACTION_HOLD] = VERDICT_HOLD,
        [ACTION_RELEASE] = VERDICT_RELEASE,
    };
    struct verdict verdict = {kinds[acting->action], HOLD_USER_REQUEST,
                              .reason = (char *)acting->reason};
    claims_obey(acting->claims, job, &verdict, acting->now_ms);
}

static void act_on(void *arg, struct job *job, struct classad *view)
{
    struct acting *acting = arg;
    struct classad *result = classad_create(classad_context_of(view));
    classad_set_integer(result, "ClusterId", job->id.cluster);
    classad_set_integer(result, "ProcId", job->id.proc);
    const char *why_not = refusal(acting, job);
    if (why_not)
        classad_set_string(result, "Refusal", why_not);
    else
        carry_out(acting, job);
    page_add(&acting->page, result);
}

struct page_message actions_page(struct claims *claims, struct act_message *act,
                                 const struct asker *asker)
{
    const char *user = asker->user;
    g_autofree char *reason =
        act->reason ? g_strdup_printf("%.*s (by user %s)", REASON_LIMIT_BYTES, act->reason, user)
                    : g_strdup_printf("via croft %s (by user %s)", commands[act->action], user);
    struct acting acting = {claims, act->action,   asker,
                            reason, asker->now_ms, page_create(claims->farm->context)};
    selection_prepare(&act->selection);
    selection_each_job(&act->selection, claims->queue, &acting.page, asker, act_on, &acting);
    return acting.page.message;
}
