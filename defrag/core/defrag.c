#include "defrag/core/policy.h"

enum defrag_policy defrag_policy_in_force(const struct defrag_settings *settings)
{
    if (settings->policy != DEFRAG_AUTO)
        return settings->policy;
    if (settings->machines_per_hour > 0)
        return DEFRAG_RATE;
    return settings->negotiator_mode == MODE_CYCLE ? DEFRAG_NONE : DEFRAG_DEMAND;
}

static const struct policy *chosen_policy(const struct defrag_settings *settings)
{
    static const struct policy *const policies[] = {
        [DEFRAG_NONE] = NULL, [DEFRAG_RATE] = &rate_policy, [DEFRAG_DEMAND] = &demand_policy};
    return policies[defrag_policy_in_force(settings)];
}

struct defrag *defrag_create(const struct defrag_settings *settings,
                             struct classad_context *context, struct notes notes)
{
    const struct policy *policy = chosen_policy(settings);
    struct defrag *defrag = g_new(struct defrag, 1);
    *defrag = (struct defrag){
        .settings = settings,
        .context = context,
        .notes = notes,
        .outbox = g_array_new(false, false, sizeof(struct message)),
        .work_ms = NEVER,
        .policy = policy,
        .state = policy ? policy->create() : NULL,
    };
    g_array_set_clear_func(defrag->outbox, (GDestroyNotify)message_clear);
    note(&notes, LOG_LEVEL_INFO, "the policy is %s", policy ? policy->name : "none");
    return defrag;
}

void defrag_destroy(struct defrag *defrag)
{
    if (!defrag)
        return;
    if (defrag->policy)
        defrag->policy->destroy(defrag->state);
    g_array_unref(defrag->outbox);
    g_free(defrag);
}

GArray *defrag_outbox(struct defrag *defrag)
{
    return defrag->outbox;
}

void defrag_connected(struct defrag *defrag, int64_t now_ms)
{
    if (defrag->policy)
        defrag->policy->begin(defrag, now_ms);
}

void defrag_disconnected(struct defrag *defrag)
{
    defrag->work_ms = NEVER;
}

void defrag_receive(struct defrag *defrag, const struct message *message, int64_t now_ms)
{
    if (message->kind == MESSAGE_FAILURE)
        note(&defrag->notes, LOG_LEVEL_ERROR, "the negotiator says: %s", message->failure);
    if (defrag->policy)
        defrag->policy->receive(defrag, message, now_ms);
}

int64_t defrag_next_work_ms(const struct defrag *defrag)
{
    return defrag->work_ms;
}

void defrag_work(struct defrag *defrag, int64_t now_ms)
{
    if (defrag->work_ms <= now_ms)
        defrag->policy->work(defrag, now_ms);
}
