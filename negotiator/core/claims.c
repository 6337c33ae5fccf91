#include "negotiator/core/claims.h"

#include "negotiator/core/circles.h"
#include "negotiator/core/heirs.h"
#include "negotiator/core/reuse.h"
#include "negotiator/core/tasks/tasks.h"
#include "queue/lifecycle.h"

/* A startd that refuses a match sees something that its ad does not show. Matching it again at once
 * would only spin. */
enum {
    REST_MS = 2000
};

static void charge(struct claims *claims, const struct claim *claim, int count, int64_t now_ms)
{
    accounts_charge(claims->accounts, claim->submitter, claim->weight, count, now_ms);
    concurrency_charge(claims->concurrency, claim->limits, count);
}

static double cores_of(const struct claim *claim)
{
    return (double)claim->portion->amount[RESOURCE_CPUS];
}

static void add_claim(struct claims *claims, struct job *job, const struct placement *placement,
                      struct submitter *submitter, int64_t now_ms)
{
    struct claim *claim = g_new(struct claim, 1);
    *claim = (struct claim){
        .job = job,
        .slot = placement->slot,
        .weight = placement->weight,
        .submitter = submitter,
        .limits = concurrency_needs(claims->concurrency, job->ad),
        .since_ms = now_ms,
        .first_ms = now_ms,
        .borrowed = placement->borrowed,
    };
    job->claim = claim;
    claim_set_portion(claim, &placement->portion);
    claim_enlist(claim);
    farm_take(claims->farm, claim->slot, claim->portion);
    charge(claims, claim, 1, now_ms);
}

static void send_stop(struct claims *claims, const struct machine *machine, struct claim_id id)
{
    if (machine->peer)
        outbox_post(claims->outbox, machine->peer,
                    (struct message){.kind = MESSAGE_STOP, .stop = id});
}

void claims_stop_waiting(struct claims *claims, struct job *job)
{
    lingering_forget(claims->lingering, job);
    waiting_remove(claims->waiting, job);
}

void claims_follow_status(struct claims *claims, struct job *job)
{
    if (job->claim)
        claim_note_order(job->claim);
    if (job->claim && job->status != JOB_RUNNING)
        send_stop(claims, job->claim->slot->machine, job_claim_id(job));
    if (job->claim || job->status != JOB_IDLE)
        claims_stop_waiting(claims, job);
    else if (!job->lane)
        waiting_add(claims->waiting, job);
    matcher_stir(claims->matcher);
}

void claims_obey(struct claims *claims, struct job *job, const struct verdict *verdict,
                 int64_t now_ms)
{
    claims_stop_waiting(claims, job);
    struct job_id id = job->id;
    if (job_obey(claims->queue, job, verdict, now_ms)) {
        claims_follow_status(claims, job);
        return;
    }
    tasks_job_removed(claims->tasks, id, verdict->reason);
    matcher_stir(claims->matcher);
}

static void record_reach(struct claims *claims, struct job *job, const struct slot *slot,
                         int64_t now_ms)
{
    struct reach reach;
    if (steering_arrive(claims->steering, job->ad, slot, now_ms, &reach))
        reach_log_add(claims->reach_log, job->ad, &reach, now_ms);
}

bool claims_begin(struct claims *claims, const struct match *match, int64_t now_ms)
{
    struct job *job = match->job;
    const struct slot *slot = match->placement.slot;
    struct placement placement = match->placement;
    if (!tasks_cut(claims->tasks, job, &placement, now_ms))
        return false;
    add_claim(claims, job, &placement, job->lane->submitter, now_ms);
    meters_change(claims->meters, job->claim->submitter, cores_of(job->claim), now_ms);
    job->claim->duration_ms = job->lane->class->shape.duration_ms;
    job->claim->evictable = job->lane->class->evictable;
    circle_count_start(job, now_ms);
    debts_claim_began(claims->debts, job->lane, job->claim);
    claims_stop_waiting(claims, job);
    job_claimed(job);
    job->claim->unrecorded_in = claims->queue;
    if (!claims->jobs_run_unwatched)
        record_reach(claims, job, slot, now_ms);
    if (!claims->jobs_run_unwatched || job->has_policy)
        claim_record(job->claim);

    struct claim_message claim = {job_claim_id(job), g_strdup(slot->name), *job->claim->portion,
                                  classad_retain(job->ad)};
    outbox_post(claims->outbox, slot->machine->peer,
                (struct message){.kind = MESSAGE_CLAIM, .claim = claim});
    note(claims->notes, LOG_LEVEL_DEBUG, "job %d.%d goes to %s", job->id.cluster, job->id.proc,
         slot->name);
    tasks_claim_began(claims->tasks, job, now_ms);
    return true;
}

static void end_claim(struct claims *claims, struct claim *claim, const struct ended_message *ended,
                      int64_t now_ms)
{
    struct job *job = claim->job;
    struct slot *slot = claim->slot;
    struct resources portion = *claim->portion;
    if (ended->reason)
        note(claims->notes, LOG_LEVEL_INFO, "job %d.%d on %s: %s", job->id.cluster, job->id.proc,
             slot->name, ended->reason);
    charge(claims, claim, -1, now_ms);
    meters_change(claims->meters, claim->submitter, -cores_of(claim), now_ms);
    if (ended_by_itself(ended)) {
        heirs_bequeath(claims->debts, matcher_turns(claims->matcher), claim, now_ms);
        claim_completed(claim, ended->at_ms);
    } else {
        claim_record(claim);
    }
    bool is_spent = tasks_claim_ended(claims->tasks, job, slot, ended, now_ms);
    claim_discard(claim);
    farm_give_back(claims->farm, slot, &portion);
    debts_room_freed(claims->debts, slot);
    drains_room_freed(claims->drains, slot->machine, now_ms);
    matcher_stir(claims->matcher);
    if (!job_ended(claims->queue, job, ended))
        return;
    if (is_spent)
        claims_obey(claims, job,
                    &(struct verdict){VERDICT_REMOVE, .reason = (char *)"a task's job runs once"},
                    now_ms);
    else
        claims_follow_status(claims, job);
}

static void lose_claim(struct claims *claims, struct claim *claim, const char *reason,
                       int64_t now_ms)
{
    struct ended_message ended = {
        .at_ms = now_ms, .outcome = CLAIM_EVICTED, .reason = (char *)reason};
    end_claim(claims, claim, &ended, now_ms);
}

void claims_abandon(struct claims *claims, struct job *job, int64_t now_ms)
{
    lose_claim(claims, job->claim, "its removal was forced", now_ms);
}

/* NULL unless it is the job's current attempt, and on that machine. */
static struct claim *find_claim(const struct claims *claims, const struct machine *machine,
                                struct claim_id id)
{
    const struct job *job = queue_find(claims->queue, id.job);
    bool current = job && job->claim && job->claim->slot->machine == machine &&
                   claim_id_equal(job_claim_id(job), id);
    return current ? job->claim : NULL;
}

/* A copy, so that they can end while it is gone through. */
static GPtrArray *claims_on(const struct machine *machine)
{
    GPtrArray *all = g_ptr_array_new();
    for (size_t i = 0; i < machine->slots->len; i++) {
        const struct slot *slot = machine->slots->pdata[i];
        EACH_CLAIM_ON(claim, slot)
            g_ptr_array_add(all, claim);
    }
    return all;
}

/* A restart may have come before the slot's own kinds of resource were known. */
static void recount_portion(struct claims *claims, struct claim *claim)
{
    struct claim_terms terms;
    job_claim_terms(claim->job, claims->farm->kinds, &terms);
    if (resources_shortfall(&terms.portion, claim->portion) < 0)
        return;
    farm_give_back(claims->farm, claim->slot, claim->portion);
    claim_set_portion(claim, &terms.portion);
    farm_take(claims->farm, claim->slot, claim->portion);
}

void claims_compare(struct claims *claims, struct machine *machine, const GArray *listed,
                    int64_t now_ms)
{
    for (size_t i = 0; i < listed->len; i++) {
        struct claim_id id = g_array_index(listed, struct claim_id, i);
        struct claim *claim = find_claim(claims, machine, id);
        if (claim) {
            claim->listed = true;
            recount_portion(claims, claim);
            claim_repeat_eviction(claim, claims->outbox);
        }
        if (!claim || claim->job->status != JOB_RUNNING)
            send_stop(claims, machine, id);
    }
    g_autoptr(GPtrArray) ours = claims_on(machine);
    for (size_t i = 0; i < ours->len; i++) {
        struct claim *claim = ours->pdata[i];
        if (claim->listed)
            claim->listed = false;
        else
            lose_claim(claims, claim, "the machine does not have the job", now_ms);
    }
}

void claims_started(struct claims *claims, struct machine *machine,
                    const struct started_message *started)
{
    struct claim *claim = find_claim(claims, machine, started->id);
    if (!claim)
        return;
    claim_set_identity(claim, started->identity,
                       claims->queue->records.store && !claim->unrecorded_in);
    claim->since_ms = started->at_ms;
    if (!claim->unrecorded_in)
        job_started(claims->queue, claim->job, started);
}

static void pass_on(struct claims *claims, const struct claim *past, int64_t now_ms)
{
    struct match match = {.placement = {past->slot, *past->portion, .weight = past->weight}};
    struct reuse reuse = {claims->farm, claims->classes, claims->concurrency, claims->waiting};
    match.job = reuse_find_job(&reuse, past, now_ms);
    if (match.job && claims_begin(claims, &match, now_ms))
        match.job->claim->first_ms = past->first_ms;
}

void claims_ended(struct claims *claims, struct machine *machine, const struct ended_message *ended,
                  int64_t now_ms)
{
    struct claim *claim = find_claim(claims, machine, ended->id);
    if (claim && ended->outcome == CLAIM_REFUSED) {
        farm_rest(claims->farm, claim->slot);
        claims->rest_end_ms = MIN(claims->rest_end_ms, now_ms + REST_MS);
    }
    if (claim) {
        struct resources portion = *claim->portion;
        struct claim past = *claim;
        past.portion = &portion;
        quarantine_observe(claims->quarantine, claim, ended, now_ms);
        end_claim(claims, claim, ended, now_ms);
        if (ended_by_itself(ended))
            pass_on(claims, &past, now_ms);
    }
    outbox_post(claims->outbox, machine->peer,
                (struct message){.kind = MESSAGE_FORGET, .forget = ended->id});
}

int64_t claims_lease_end_ms(const struct claims *claims, const struct claim *claim)
{
    const struct slot *slot = claim->slot;
    int64_t end_ms =
        slot->machine->away_since_ms + job_lease_ms(claim->job->ad) + claims->notice_ms;
    return MIN(end_ms, slot->gone_ms);
}

void claims_machine_left(struct claims *claims, const struct machine *machine)
{
    g_autoptr(GPtrArray) all = claims_on(machine);
    for (size_t i = 0; i < all->len; i++)
        claims->lease_check_ms =
            MIN(claims->lease_check_ms, claims_lease_end_ms(claims, all->pdata[i]));
}

static void check_leases_on(struct claims *claims, struct machine *machine, int64_t now_ms)
{
    g_autoptr(GPtrArray) all = claims_on(machine);
    for (size_t i = 0; i < all->len; i++)
        if (claims_lease_end_ms(claims, all->pdata[i]) <= now_ms)
            lose_claim(claims, all->pdata[i], "the machine stayed away past the lease", now_ms);
    claims_machine_left(claims, machine);
    farm_tidy(claims->farm, machine);
}

static void check_leases(struct claims *claims, int64_t now_ms)
{
    g_autoptr(GPtrArray) away = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(claims->farm->machines); node;
         node = g_tree_node_next(node))
        if (!((struct machine *)g_tree_node_value(node))->peer)
            g_ptr_array_add(away, g_tree_node_value(node));
    claims->lease_check_ms = NEVER;
    for (size_t i = 0; i < away->len; i++)
        check_leases_on(claims, away->pdata[i], now_ms);
}

int64_t claims_due_ms(const struct claims *claims)
{
    return MIN(claims->lease_check_ms, claims->rest_end_ms);
}

void claims_work(struct claims *claims, int64_t now_ms)
{
    if (claims->lease_check_ms <= now_ms)
        check_leases(claims, now_ms);
    if (claims->rest_end_ms <= now_ms) {
        claims->rest_end_ms = NEVER;
        farm_end_rest(claims->farm);
        matcher_stir(claims->matcher);
    }
}

static void restore_claim(struct claims *claims, struct job *job, const struct claim_terms *terms,
                          int64_t now_ms)
{
    struct machine *machine = farm_machine(claims->farm, terms->startd, now_ms);
    struct placement placement = {farm_slot(claims->farm, machine, terms->slot), terms->portion,
                                  .weight = terms->weight};
    placement.slot->gone_ms = terms->gone_ms;
    /* Charged as of the stored priority, since the job ran all the while that we were down. */
    struct submitter *submitter = accounts_of_job(claims->accounts, job->ad, now_ms);
    add_claim(claims, job, &placement, submitter, submitter->updated_ms);
    meters_resume(claims->meters, submitter, cores_of(job->claim), now_ms);
    job->claim->since_ms = classad_integer_of(job->ad, "JobCurrentStartDate", 0) * MS_PER_S;
    job->claim->duration_ms = shape_duration_ms(job->ad);
    job->claim->evictable = job_accepts_eviction(job->ad);
    claims->lease_check_ms = MIN(claims->lease_check_ms, claims_lease_end_ms(claims, job->claim));
}

void claims_restore(struct claims *claims, int64_t now_ms)
{
    for (struct job *job = queue_first_from(claims->queue, (struct job_id){0}); job;
         job = queue_after(claims->queue, job->id)) {
        struct claim_terms terms;
        if (job_claim_terms(job, claims->farm->kinds, &terms))
            restore_claim(claims, job, &terms, now_ms);
        claims_follow_status(claims, job);
    }
}

void claims_finish(struct claims *claims)
{
    for (size_t row = 0; claims->farm && row < claims->farm->by_row->len; row++) {
        const struct slot *slot = claims->farm->by_row->pdata[row];
        for (GList *link = slot ? slot->claims.head : NULL, *next; link; link = next) {
            next = link->next;
            claim_discard(link->data);
        }
    }
}
