#include "negotiator/core/calls.h"

#include "common/nodes.h"
#include "common/transfer/cargo.h"
#include "negotiator/core/gangs/gang.h"
#include "queue/event_spool.h"
#include "queue/lifecycle.h"

/* Each call costs the negotiator a connection or two. */
enum {
    CALLS_PER_AGENT = 100,
    CALLS_PER_MACHINE = 8,
};

struct call {
    peer_id caller; /* and so the ticket */
    struct callee *callee;
    enum call_topic topic;
    struct claim_id id;
    int32_t node;
    bool is_through;
};

struct callee {
    peer_id id;
    char *address;    /* if it is an agent */
    GPtrArray *calls; /* the oldest first */
};

struct calls {
    const struct queue *queue;
    const struct farm *farm;
    struct negotiator_outbox *outbox;
    GHashTable *by_caller; /* struct call */
    GHashTable *callees;   /* by id */
    GHashTable *agents;    /* the same, by address */
};

static void callee_destroy(void *doomed)
{
    struct callee *callee = doomed;
    g_free(callee->address);
    g_ptr_array_unref(callee->calls);
    g_free(callee);
}

struct calls *calls_create(const struct queue *queue, const struct farm *farm,
                           struct negotiator_outbox *outbox)
{
    struct calls *calls = g_new(struct calls, 1);
    *calls = (struct calls){
        queue,
        farm,
        outbox,
        .by_caller = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
        .callees = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, callee_destroy),
        .agents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return calls;
}

void calls_destroy(struct calls *calls)
{
    if (!calls)
        return;
    g_hash_table_unref(calls->agents);
    g_hash_table_unref(calls->callees);
    g_hash_table_unref(calls->by_caller);
    g_free(calls);
}

static struct callee *callee_of(struct calls *calls, peer_id id)
{
    struct callee *callee = g_hash_table_lookup(calls->callees, &id);
    if (!callee) {
        callee = g_new(struct callee, 1);
        *callee = (struct callee){id, .calls = g_ptr_array_new()};
        g_hash_table_insert(calls->callees, &callee->id, callee);
    }
    return callee;
}

static void forget_address(struct calls *calls, struct callee *callee)
{
    if (callee->address && g_hash_table_lookup(calls->agents, callee->address) == callee)
        g_hash_table_remove(calls->agents, callee->address);
    g_clear_pointer(&callee->address, g_free);
}

void calls_note_agent(struct calls *calls, peer_id agent, const char *address)
{
    struct callee *callee = callee_of(calls, agent);
    forget_address(calls, callee);
    callee->address = g_strdup(address);
    g_hash_table_insert(calls->agents, g_strdup(address), callee);
}

/* Takes `text`. */
static bool tell(struct calls *calls, const struct call *call, enum call_step step, char *text)
{
    struct call_message said = {step, call->topic, call->id, .text = text};
    outbox_post(calls->outbox, call->caller, (struct message){MESSAGE_CALL, .call = said});
    return true;
}

/* Rights */

/* NULL unless that is the job's present attempt, and it is meant to go on there. */
static const struct claim *running_claim(const struct calls *calls, const struct call_message *call)
{
    const struct job *job = queue_find(calls->queue, call->id.job);
    bool runs = job && job->status == JOB_RUNNING && claim_id_equal(job_claim_id(job), call->id);
    if (runs && call->step != CALL_ASK && !call_is_for_machine(call))
        return job->claim; /* an agent serves whichever node it was rung for */
    const struct claim *claim = runs ? job_claim_on_node(job, call->node) : NULL;
    return claim && claim->member && claim->member->has_ended ? NULL : claim;
}

static bool speaks_for(struct party party, const struct claim *claim)
{
    return party.role == ROLE_ADMINISTRATOR ||
           (party.role == ROLE_MACHINE && claim &&
            name_is_on_host(claim->slot->machine->name, party.name));
}

/* Any node of a job may summon another. */
static bool check_machine(struct party party, const struct claim *claim, bool summons,
                          struct error *err)
{
    const struct job *job = claim->job;
    for (int32_t node = 0; summons && node < claim_node_count(claim); node++)
        if (speaks_for(party, job_claim_on_node(job, node)))
            return true;
    return speaks_for(party, claim) ||
           error_set(err, "only the machine that runs job %d.%d may speak for it", job->id.cluster,
                     job->id.proc);
}

static bool check_owner(struct party party, const struct job *job, struct error *err)
{
    return (party.role != ROLE_MACHINE && g_str_equal(party.name, job_owner(job))) ||
           error_set(err, "job %d.%d belongs to %.200s", job->id.cluster, job->id.proc,
                     job_owner(job));
}

static bool check_right(struct party from, const struct call_message *call,
                        const struct claim *claim, struct error *err)
{
    bool asks = call->step == CALL_ASK;
    if (call->topic == CALL_SUMMONS || asks != (call->topic == CALL_TAIL))
        return check_machine(from, claim, asks && call->topic == CALL_SUMMONS, err);
    return (asks && from.role == ROLE_ADMINISTRATOR) || check_owner(from, claim->job, err);
}

/* Ringing */

static bool is_at_work(const struct callee *callee)
{
    for (size_t i = 0; i < callee->calls->len; i++)
        if (((const struct call *)callee->calls->pdata[i])->is_through)
            return true;
    return false;
}

/* Takes `cargo`. `absence` is what to say if the callee does not answer. */
static bool ring(struct calls *calls, struct call call, struct classad *cargo, const char *absence)
{
    struct call *kept = g_memdup2(&call, sizeof call);
    g_hash_table_insert(calls->by_caller, &kept->caller, kept);
    g_ptr_array_add(call.callee->calls, kept);
    struct call_message rung = {CALL_RING,   call.topic,        call.id,
                                call.caller, .node = call.node, .cargo = cargo};
    outbox_post(calls->outbox, call.callee->id, (struct message){MESSAGE_CALL, .call = rung});
    return tell(calls, &call, is_at_work(call.callee) ? CALL_QUEUED : CALL_RINGING,
                g_strdup(absence));
}

static bool ring_machine(struct calls *calls, struct call call, const struct claim *claim)
{
    const struct machine *machine = claim->slot->machine;
    g_autofree char *absence = g_strdup_printf("the machine %s does not answer", machine->name);
    if (!machine->peer)
        return tell(calls, &call, CALL_AWAY, g_steal_pointer(&absence));
    if (!claim_has_started(claim))
        return tell(calls, &call, CALL_BUSY, g_strdup("it has not started yet"));
    call.callee = callee_of(calls, machine->peer);
    if (call.callee->calls->len >= CALLS_PER_MACHINE)
        return tell(
            calls, &call, CALL_BUSY,
            g_strdup_printf("%d others are watching jobs on its machine", CALLS_PER_MACHINE));
    return ring(calls, call, NULL, absence);
}

static struct classad *describe_cargo(const struct calls *calls, const struct claim *claim,
                                      int64_t now_ms, struct error *err)
{
    const struct job *job = claim->job;
    OWNED(classad) *ad =
        claim->member ? job_node_ad(job->ad, member_node(claim->member)) : classad_retain(job->ad);
    OWNED(classad) *slot = claim_slot_ad(claim, calls->farm);
    if (cargo_is_needed(ad, slot))
        return cargo_describe((struct classad_env){ad, slot, whole_seconds(now_ms)}, err);
    error_set(err, "job %d.%d transfers no files", job->id.cluster, job->id.proc);
    return NULL;
}

/* The slot's ad is known only while its machine is here. */
static bool ring_agent(struct calls *calls, struct call call, const struct claim *claim,
                       int64_t now_ms, struct error *err)
{
    const struct job *job = claim->job;
    if (!claim->slot->ad)
        return tell(calls, &call, CALL_BUSY, g_strdup("the machine has not joined yet"));
    g_autofree char *address = job_agent_address(job);
    g_autofree char *absence =
        g_strdup_printf("the agent of %s on %s is away", job_owner(job),
                        classad_string_of(job->ad, SUBMIT_HOST, calls->queue->host->full_hostname));
    call.callee = g_hash_table_lookup(calls->agents, address);
    if (!call.callee || call.callee->calls->len >= CALLS_PER_AGENT)
        return tell(calls, &call, call.callee && is_at_work(call.callee) ? CALL_BUSY : CALL_AWAY,
                    g_steal_pointer(&absence));
    struct classad *cargo = describe_cargo(calls, claim, now_ms, err);
    return cargo && ring(calls, call, cargo, absence);
}

static void join(struct calls *calls, const struct call *call, peer_id one, peer_id other)
{
    struct call_message go = {CALL_GO, call->topic, call->id, .ticket = other};
    outbox_post(calls->outbox, one, (struct message){MESSAGE_CALL, .call = go});
}

static bool put_through(struct calls *calls, struct call answer, peer_id ticket)
{
    struct call *call = g_hash_table_lookup(calls->by_caller, &ticket);
    if (!call || call->is_through || call->topic != answer.topic ||
        !claim_id_equal(call->id, answer.id) ||
        (call->topic == CALL_SUMMONS && call->node != answer.node))
        return tell(calls, &answer, CALL_REFUSED, g_strdup("the caller has left"));
    call->is_through = true;
    join(calls, call, call->caller, answer.caller);
    join(calls, call, answer.caller, call->caller);
    return true;
}

bool calls_receive(struct calls *calls, struct party from, const struct call_message *call,
                   int64_t now_ms, struct error *err)
{
    if (call->step != CALL_ASK && call->step != CALL_ANSWER && call->step != CALL_CONFIRM)
        return error_set(err, "that step of a call is not one for the negotiator");
    if (g_hash_table_contains(calls->by_caller, &from.id) ||
        g_hash_table_contains(calls->callees, &from.id))
        return error_set(err, "a call needs a connection of its own");
    struct call own = {from.id, .topic = call->topic, .id = call->id, .node = call->node};
    const struct claim *claim = running_claim(calls, call);
    if (!claim)
        return tell(calls, &own, CALL_REFUSED, g_strdup("that run of the job is over"));
    if (!check_right(from, call, claim, err))
        return false;
    if (call->step == CALL_CONFIRM)
        return tell(calls, &own, CALL_GO, NULL);
    if (call->step == CALL_ANSWER)
        return put_through(calls, own, call->ticket);
    return call_is_for_machine(call) ? ring_machine(calls, own, claim)
                                     : ring_agent(calls, own, claim, now_ms, err);
}

bool calls_peer_is_waiting(const struct calls *calls, peer_id peer)
{
    const struct call *call = g_hash_table_lookup(calls->by_caller, &peer);
    return call && !call->is_through;
}

static void lose_callee(struct calls *calls, struct callee *callee)
{
    for (size_t i = 0; i < callee->calls->len; i++) {
        const struct call *call = callee->calls->pdata[i];
        if (!call->is_through)
            tell(calls, call, CALL_BUSY, g_strdup("the other end has left"));
        g_hash_table_remove(calls->by_caller, &call->caller);
    }
    forget_address(calls, callee);
    g_hash_table_remove(calls->callees, &callee->id);
}

void calls_peer_left(struct calls *calls, peer_id peer)
{
    struct call *call = g_hash_table_lookup(calls->by_caller, &peer);
    if (call) {
        g_ptr_array_remove(call->callee->calls, call);
        g_hash_table_remove(calls->by_caller, &peer);
    }
    struct callee *callee = g_hash_table_lookup(calls->callees, &peer);
    if (callee)
        lose_callee(calls, callee);
}
