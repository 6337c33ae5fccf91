#include "negotiator/core/gangs/gang.h"

#include "common/nodes.h"

/* A machine reports the reason for the first signal that it gave, so this tells a node that was
 * stopped with the rest from one that had been evicted before; even after a restart. */
#define STOPPED_WITH_THE_REST "another node of the job has ended"

struct gang *gang_create(int32_t count)
{
    struct gang *gang = g_malloc0(sizeof *gang + (size_t)count * sizeof(struct member));
    gang->count = gang->unended = count;
    gang->outcome.outcome = CLAIM_EVICTED;
    return gang;
}

void gang_enrol(struct gang *gang, int32_t node, struct claim *claim)
{
    claim->member = &gang->members[node];
    *claim->member = (struct member){gang, claim, .startd = g_strdup(claim->slot->machine->name)};
    claim->job->claim = gang->members[0].claim;
}

struct claim *gang_part_with(struct member *member)
{
    struct gang *gang = member->gang;
    struct claim *leaving = g_steal_pointer(&member->claim), *first = leaving->job->claim;
    if (first != leaving)
        return first;
    for (int32_t node = member_node(member); node < gang->count; node++)
        if (gang->members[node].claim)
            return gang->members[node].claim;
    for (int32_t node = 0; node < gang->count; node++)
        g_free(gang->members[node].startd);
    g_free(gang->outcome.reason);
    g_free(gang);
    return NULL;
}

static enum gravity gravity_of(const struct member *member, const struct ended_message *ended)
{
    bool is_first = member_node(member) == 0;
    if (ended->outcome == CLAIM_FAILED)
        return NEWS_HOLD;
    if (!ended_by_itself(ended))
        return g_strcmp0(ended->reason, STOPPED_WITH_THE_REST) ? NEWS_EVICTION : NEWS_NONE;
    if (ended->outcome == CLAIM_SIGNALLED || ended->code != 0)
        return is_first ? NEWS_FAILURE_OF_FIRST : NEWS_FAILURE;
    if (!is_first)
        return NEWS_NONE;
    bool is_final = !member->gang->is_stopping && !job_awaits_all_nodes(member->claim->job->ad);
    return is_final ? NEWS_DONE : NEWS_SUCCESS;
}

static void take_outcome(struct gang *gang, const struct member *member,
                         const struct ended_message *ended)
{
    struct ended_message *outcome = &gang->outcome;
    outcome->outcome = ended->outcome;
    outcome->code = ended->code;
    outcome->subcode = ended->subcode;
    g_clear_pointer(&outcome->reason, g_free);
    if (ended->reason)
        outcome->reason = g_strdup_printf("node %d, on %s: %s", member_node(member), member->startd,
                                          ended->reason);
}

static void add_usage(struct ended_message *sum, const struct ended_message *ended)
{
    const int64_t most = INT64_MAX / NODE_LIMIT;
    sum->at_ms = MAX(sum->at_ms, ended->at_ms);
    sum->user_cpu_ms += MIN(ended->user_cpu_ms, most);
    sum->system_cpu_ms += MIN(ended->system_cpu_ms, most);
    sum->input_bytes += MIN(ended->input_bytes, most);
    sum->output_bytes += MIN(ended->output_bytes, most);
    sum->peak_memory_kib = MAX(sum->peak_memory_kib, ended->peak_memory_kib);
}

void gang_hear(struct member *member, const struct ended_message *ended,
               struct negotiator_outbox *outbox)
{
    struct gang *gang = member->gang;
    if (member->has_ended)
        return;
    member->has_ended = true;
    gang->unended--;
    add_usage(&gang->outcome, ended);
    enum gravity gravity = gravity_of(member, ended);
    if (gravity > gang->gravity) {
        gang->gravity = gravity;
        take_outcome(gang, member, ended);
    }
    bool is_all_well = gravity == NEWS_SUCCESS || (gravity == NEWS_NONE && ended_by_itself(ended));
    if (gang->is_stopping || is_all_well)
        return;
    gang->is_stopping = true;
    for (int32_t node = 0; node < gang->count; node++)
        if (!gang->members[node].has_ended)
            claim_evict(gang->members[node].claim, EVICT_QUICK, STOPPED_WITH_THE_REST, outbox);
}

bool gang_expects_news(const struct gang *gang)
{
    for (int32_t node = gang->count; node-- > 0;)
        if (!gang->members[node].has_ended && gang->members[node].claim->slot->machine->peer)
            return true;
    return false;
}

struct claim *job_claim_on_node(const struct job *job, int32_t node)
{
    if (!job->claim || node < 0 || node >= claim_node_count(job->claim))
        return NULL;
    return job->claim->member ? job->claim->member->gang->members[node].claim : job->claim;
}

bool claim_covers(const struct claim *claim, const struct shape *shape)
{
    return claim_node_count(claim) >= shape->nodes &&
           resources_fit(&shape->per_node, claim->portion);
}
