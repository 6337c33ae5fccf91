#include "negotiator/core/claim.h"

#include "classad/files.h"
#include "negotiator/core/gangs/gang.h"
#include "negotiator/core/waiting.h"
#include "queue/lifecycle.h"

/* The typical run time is a mean of about this many of the latest. */
enum {
    RUNS_REMEMBERED = 200
};

void claim_set_portion(struct claim *claim, const struct resources *portion)
{
    const struct claim *latest = claim_at(claim->submitter->claims.tail);
    struct resources *former = (struct resources *)claim->portion;
    claim->portion = latest && memcmp(latest->portion, portion, sizeof *portion) == 0
                         ? g_rc_box_acquire((struct resources *)latest->portion)
                         : g_rc_box_dup(sizeof *portion, portion);
    g_clear_pointer(&former, g_rc_box_release);
}

void claim_set_identity(struct claim *claim, const struct classad *identity, bool as_text)
{
    g_clear_pointer(&claim->identity, classad_release);
    g_clear_pointer(&claim->identity_text, g_free);
    if (!as_text) {
        claim->identity = classad_retain(identity);
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    classad_encode_whole(text, identity);
    claim->identity_text = g_strdup(text->str);
}

static struct job stand_in_for(struct job_order order)
{
    return (struct job){.id = order.id, .priority = order.priority, .queued_s = order.queued_s};
}

static void set_furthest(struct submitter *submitter, const struct job *job)
{
    submitter->furthest = (struct job_order){job->priority, job->queued_s, job->id};
}

void claim_note_order(const struct claim *claim)
{
    struct job furthest = stand_in_for(claim->submitter->furthest);
    if (claim->submitter->claims.length == 1 || job_before(&furthest, claim->job))
        set_furthest(claim->submitter, claim->job);
}

bool submitter_runs_later_job(struct submitter *submitter, const struct job *job)
{
    struct job furthest = stand_in_for(submitter->furthest);
    if (submitter->claims.length == 0 || !job_before(job, &furthest))
        return false;
    for (const GList *link = submitter->claims.tail; link; link = link->prev)
        if (job_before(job, claim_at(link)->job))
            return true;
    set_furthest(submitter, job); /* whichever did has ended */
    return false;
}

void claim_enlist(struct claim *claim)
{
    struct submitter *submitter = claim->submitter;
    claim->in_slot.data = claim->in_submitter.data = claim;
    g_queue_push_tail_link(&claim->slot->claims, &claim->in_slot);
    g_queue_push_tail_link(&submitter->claims, &claim->in_submitter);
    claim_note_order(claim);
    submitter->in_running.data = submitter;
    if (submitter->claims.length == 1)
        g_queue_push_tail_link(&submitter->group->running, &submitter->in_running);
}

static void unlist(struct claim *claim)
{
    struct submitter *submitter = claim->submitter;
    g_queue_unlink(&claim->slot->claims, &claim->in_slot);
    g_queue_unlink(&submitter->claims, &claim->in_submitter);
    if (submitter->claims.length == 0)
        g_queue_unlink(&submitter->group->running, &submitter->in_running);
}

void claim_discard(struct claim *claim)
{
    claim->job->claim = claim->member ? gang_part_with(claim->member) : NULL;
    unlist(claim);
    g_rc_box_release((struct resources *)claim->portion);
    g_free(claim->eviction_reason);
    g_clear_pointer(&claim->limits, g_array_unref);
    classad_release(claim->identity);
    g_free(claim->identity_text);
    g_free(claim);
}

void claim_record(struct claim *claim)
{
    struct queue *queue = g_steal_pointer(&claim->unrecorded_in);
    if (!queue)
        return;
    struct job *job = claim->job;
    struct claim_terms terms = {claim->slot->machine->name, claim->slot->name,
                                .portion = *claim->portion, .weight = claim->weight,
                                .gone_ms = claim->slot->gone_ms};
    job_record_claim(queue, job, &terms, claim->since_ms);
    if (claim->identity)
        job_started(queue, job,
                    &(struct started_message){job_claim_id(job), claim->since_ms, claim->identity});
}

static void count_run(struct mean_run *mean, int64_t run_ms)
{
    mean->counted = MIN(mean->counted + 1, RUNS_REMEMBERED);
    mean->ms += (run_ms - mean->ms) / mean->counted;
}

void claim_completed(const struct claim *claim, struct farm *farm, int64_t at_ms)
{
    if (claim->duration_ms > 0)
        return;
    int64_t run_ms = MAX(at_ms - claim->since_ms, 1);
    count_run(&claim->submitter->typical_run, run_ms);
    count_run(&farm->typical_run, run_ms);
}

static void tell_machine(const struct claim *claim, struct negotiator_outbox *outbox)
{
    peer_id peer = claim->slot->machine->peer;
    if (!peer)
        return;
    struct evict_message evict = {job_claim_id(claim->job), claim->eviction,
                                  g_strdup(claim->eviction_reason)};
    outbox_post(outbox, peer, (struct message){.kind = MESSAGE_EVICT, .evict = evict});
}

void claim_evict(struct claim *claim, enum eviction manner, const char *reason,
                 struct negotiator_outbox *outbox)
{
    if (claim->eviction >= manner)
        return;
    claim_record(claim);
    claim->eviction = manner;
    g_free(claim->eviction_reason);
    claim->eviction_reason = g_strdup(reason);
    tell_machine(claim, outbox);
}

void claim_reprieve(struct claim *claim, enum eviction manner, struct negotiator_outbox *outbox)
{
    if (claim->eviction != manner)
        return;
    claim->eviction = EVICT_REPRIEVE;
    tell_machine(claim, outbox);
}

void claim_repeat_eviction(const struct claim *claim, struct negotiator_outbox *outbox)
{
    if (claim_is_leaving(claim))
        tell_machine(claim, outbox);
}

/* Until the startd has named a dynamic slot, it shows under its parent's name. */
static struct classad *identity_of(const struct claim *claim, struct classad_context *context)
{
    const char *text = claim->identity_text;
    struct classad_error fault;
    struct classad *identity = text ? classad_decode(context, text, strlen(text), &fault)
                                    : classad_retain(claim->identity);
    return identity ? identity : classad_create(context);
}

struct classad *claim_slot_ad(const struct claim *claim, const struct farm *farm)
{
    OWNED(classad) *identity = identity_of(claim, farm->context);
    struct slot_claim facts = {claim->job->id, claim->job->ad, claim->portion, identity,
                               claim->since_ms};
    struct classad *ad = slot_ad_claimed(classad_base(claim->slot->ad), farm->kinds, &facts);
    if (!claim_has_started(claim))
        classad_set_string(ad, "Activity", "Idle");
    else if (claim->job->status != JOB_RUNNING)
        classad_set_string(ad, "Activity", "Vacating");
    return ad;
}
