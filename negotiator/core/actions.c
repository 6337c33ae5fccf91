#include "negotiator/core/actions.h"

#include "negotiator/core/charging.h"
#include "queue/edit.h"

enum {
    REASON_LIMIT_BYTES = 4096
};

struct acting {
    struct claims *claims;
    const struct act_message *act;
    const struct asker *asker;
    struct edit edit;
    struct page page;
};

static const char *refusal(const struct acting *acting, const struct job *job)
{
    enum job_action action = acting->act->action;
    if (!asker_commands(acting->asker, job->ad))
        return "belongs to another user";
    if (action == ACTION_ABANDON)
        return job->status == JOB_REMOVED ? NULL : "is not being removed";
    if (job->status == JOB_REMOVED)
        return "is already being removed";
    if (action == ACTION_HOLD && job->status == JOB_HELD)
        return "is already held";
    if (action == ACTION_RELEASE && job->status != JOB_HELD)
        return "is not held";
    return NULL;
}

static void obey(const struct acting *acting, struct job *job)
{
    static const struct {
        const char *command;
        enum verdict_kind kind;
    } orders[] = {
        [ACTION_REMOVE] = {"rm", VERDICT_REMOVE},
        [ACTION_HOLD] = {"hold", VERDICT_HOLD},
        [ACTION_RELEASE] = {"release", VERDICT_RELEASE},
    };
    const struct act_message *act = acting->act;
    const char *user = acting->asker->user;
    g_autofree char *reason =
        act->reason
            ? g_strdup_printf("%.*s (by user %s)", REASON_LIMIT_BYTES, act->reason, user)
            : g_strdup_printf("via croft %s (by user %s)", orders[act->action].command, user);
    struct verdict verdict = {orders[act->action].kind, HOLD_USER_REQUEST, .reason = reason};
    claims_obey(acting->claims, job, &verdict, acting->asker->now_ms);
}

static void change(struct acting *acting, struct job *job, const struct edit *edit,
                   struct classad *result)
{
    size_t warned_bytes = strlen(screening_warnings(edit->screening));
    struct error err;
    OWNED(classad) *edited = edit_try(edit, job, &err);
    if (!edited) {
        g_autofree char *why_not = g_strconcat("is unchanged: ", err.cause, NULL);
        classad_set_string(result, "Refusal", why_not);
        return;
    }
    claims_stop_waiting(acting->claims, job);
    queue_replace_ad(edit->queue, job, edited);
    claims_follow_status(acting->claims, job);
    acting->page.bytes += classad_own_bytes(edited); /* so that a step writes a bounded amount */
    const char *warnings = screening_warnings(edit->screening) + warned_bytes;
    if (*warnings)
        classad_set_string(result, "Warnings", warnings);
}

static void shift_priority(struct acting *acting, struct job *job, struct classad *result)
{
    OWNED(classad) *changes = classad_create(classad_context_of(result));
    classad_set_integer(changes, "JobPrio", (int64_t)job->priority + acting->act->priority_step);
    struct edit edit = acting->edit;
    edit.changes = changes;
    change(acting, job, &edit, result);
}

/* Whoever names no job and no owner, as in `rm -all`, means the jobs that are theirs to change. */
static bool is_meant(const struct acting *acting, const struct job *job)
{
    const struct selection *selection = &acting->act->selection;
    return selection->ids->len > 0 || selection->owners->len > 0 ||
           asker_commands(acting->asker, job->ad);
}

static void act_on(void *arg, struct job *job, struct classad *view)
{
    struct acting *acting = arg;
    if (!is_meant(acting, job))
        return;
    enum job_action action = acting->act->action;
    struct classad *result = classad_create(classad_context_of(view));
    classad_set_integer(result, "ClusterId", job->id.cluster);
    classad_set_integer(result, "ProcId", job->id.proc);
    const char *why_not = refusal(acting, job);
    if (why_not)
        classad_set_string(result, "Refusal", why_not);
    else if (action == ACTION_EDIT)
        change(acting, job, &acting->edit, result);
    else if (action == ACTION_SHIFT_PRIORITY)
        shift_priority(acting, job, result);
    else if (action == ACTION_ABANDON)
        claims_abandon(acting->claims, job, acting->asker->now_ms);
    else
        obey(acting, job);
    page_add(&acting->page, result);
}

struct page_message actions_page(struct claims *claims, const struct groups *groups,
                                 struct act_message *act, const struct asker *asker)
{
    struct queue *queue = claims->queue;
    struct edit edit = {
        .queue = queue,
        .changes = act->changes,
        .sample_slot = claims->farm->sample,
        .screening = screening_create(queue->site, queue->reserved),
        .check_account = asker->is_administrator ? NULL : charging_check,
        .check_arg = groups,
        .now_ms = asker->now_ms,
    };
    struct acting acting = {claims, act, asker, edit, page_create(claims->farm->context)};
    selection_prepare(&act->selection);
    selection_each_job(&act->selection, queue, &acting.page, asker, act_on, &acting);
    screening_destroy(edit.screening);
    return acting.page.message;
}
