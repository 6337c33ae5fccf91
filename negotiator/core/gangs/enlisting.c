#include "negotiator/core/gangs/enlisting.h"

#include "classad/words.h"
#include "common/nodes.h"
#include "negotiator/core/heirs.h"

static char *joined(GStrvBuilder *words)
{
    g_auto(GStrv) vector = g_strv_builder_end(words);
    return classad_words_join(vector);
}

static void record(struct claims *claims, struct job *job, const struct gang *gang, int64_t now_ms)
{
    const struct claim *first = job->claim;
    struct claim_terms terms = {first->slot->machine->name, first->slot->name,
                                .portion = *first->portion, .weight = first->weight * gang->count};
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(GString) slots = g_string_new(NULL);
    for (int32_t node = 0; node < gang->count; node++) {
        const struct slot *slot = gang->members[node].claim->slot;
        g_strv_builder_add_many(names, slot->machine->name, slot->name, NULL);
        g_string_append_printf(slots, "%s%s", node ? "," : "", slot->name);
        terms.gone_ms = MAX(terms.gone_ms, slot->gone_ms);
    }
    g_autofree char *nodes = joined(names);
    terms.nodes = nodes;
    classad_set_string(job->ad, "AllRemoteHosts", slots->str);
    classad_set_integer(job->ad, "CurrentHosts", gang->count);
    job_record_claim(claims->queue, job, &terms, now_ms);
}

static char *hosts_of(const struct gang *gang, int32_t count)
{
    g_autoptr(GStrvBuilder) hosts = g_strv_builder_new();
    for (int32_t node = 0; node < count; node++) {
        const struct slot *slot = gang->members[node].claim->slot;
        g_strv_builder_add(hosts, classad_string_of(slot->ad, "Machine", slot->machine->name));
    }
    return joined(hosts);
}

void enlisting_begin(struct claims *claims, struct job *job, const struct lineup *lineup,
                     int64_t now_ms)
{
    struct gang *gang = gang_create((int32_t)lineup->nodes->len);
    for (int32_t node = 0; node < gang->count; node++) {
        const struct placement *placement = &g_array_index(lineup->nodes, struct placement, node);
        gang_enrol(gang, node, booking_begin(claims, job, lineup->class, placement, now_ms));
    }
    claims_stop_waiting(claims, job);
    job_claimed(job);
    record(claims, job, gang, now_ms);

    g_autofree char *all_hosts = hosts_of(gang, gang->count);
    g_autofree char *first_host = hosts_of(gang, 1);
    for (int32_t node = 0; node < gang->count; node++) {
        struct classad *ad = job_node_ad(job->ad, node);
        classad_set_string(ad, NODE_HOSTS_ATTRIBUTE, node ? first_host : all_hosts);
        booking_offer(claims, gang->members[node].claim, ad);
    }
}

void enlisting_restore(struct claims *claims, struct job *job, struct claim_terms terms,
                       int64_t now_ms)
{
    struct classad_error fault;
    g_auto(GStrv) names = classad_words_split(terms.nodes, &fault);
    struct gang *gang = gang_create((int32_t)g_strv_length(names) / 2);
    terms.weight /= gang->count;
    char **name = names;
    for (int32_t node = 0; node < gang->count; node++) {
        terms.startd = *name++;
        terms.slot = *name++;
        gang_enrol(gang, node, booking_restore(claims, job, &terms, now_ms));
    }
}

/* One that is away is told when it lists the claim. */
static void let_machines_forget(struct claims *claims, const struct job *job,
                                const struct gang *gang)
{
    for (int32_t node = 0; node < gang->count; node++) {
        const struct machine *machine =
            g_tree_lookup(claims->farm->machines, gang->members[node].startd);
        if (machine && machine->peer)
            outbox_post(claims->outbox, machine->peer,
                        (struct message){.kind = MESSAGE_FORGET, .forget = job_claim_id(job)});
    }
}

static void conclude(struct claims *claims, struct job *job, const struct gang *gang,
                     int64_t now_ms)
{
    struct ended_message outcome = gang->outcome;
    g_autofree char *reason = outcome.reason = g_strdup(outcome.reason);
    if (reason)
        note(claims->notes, LOG_LEVEL_INFO, "job %d.%d, %s", job->id.cluster, job->id.proc, reason);
    let_machines_forget(claims, job, gang);
    for (int32_t node = 0; node < gang->count; node++)
        if (gang->members[node].claim)
            booking_discharge(claims, gang->members[node].claim, now_ms);
    if (ended_by_itself(&outcome)) {
        heirs_bequeath(claims->debts, matcher_turns(claims->matcher), job->claim, now_ms);
        claim_completed(job->claim, claims->farm, outcome.at_ms);
    }
    while (job->claim)
        booking_vacate(claims, job->claim, now_ms);
    if (job_ended(claims->queue, job, &outcome))
        claims_follow_status(claims, job);
}

void enlisting_settle(struct claims *claims, struct job *job, int64_t now_ms)
{
    const struct gang *gang = job->claim->member->gang;
    if (gang->unended == 0) {
        conclude(claims, job, gang, now_ms);
        return;
    }
    bool is_stuck = !gang_expects_news(gang);
    for (int32_t node = 0; node < gang->count; node++) {
        struct claim *claim = gang->members[node].claim;
        if (!claim || !gang->members[node].has_ended || (claim->slot->machine->peer && !is_stuck))
            continue;
        booking_discharge(claims, claim, now_ms);
        booking_vacate(claims, claim, now_ms);
    }
}
