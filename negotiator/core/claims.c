#include "negotiator/core/claims.h"

#include "common/alternatives.h"
#include "negotiator/core/circles.h"
#include "negotiator/core/gangs/enlisting.h"
#include "negotiator/core/heirs.h"
#include "negotiator/core/reuse.h"
#include "negotiator/core/tasks/tasks.h"

/* A startd that refuses a match sees something that its ad does not show. Matching it again at once
 * would only spin. */
enum {
    REST_MS = 2000
};

static void send_stop(struct claims *claims, const struct machine *machine, struct claim_id id)
{
    if (machine->peer)
        outbox_post(claims->outbox, machine->peer,
                    (struct message){.kind = MESSAGE_STOP, .stop = id});
}

static void stop_all_nodes(struct claims *claims, const struct job *job)
{
    for (int32_t node = 0; node < claim_node_count(job->claim); node++) {
        const struct claim *claim = job_claim_on_node(job, node);
        if (claim)
            send_stop(claims, claim->slot->machine, job_claim_id(job));
    }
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
        stop_all_nodes(claims, job);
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
    const struct lineup *lineup = match->lineup;
    if (lineup && lineup->shape > 0)
        alternatives_adopt(job->ad, lineup->shape);
    if (lineup && lineup->nodes->len > 1) {
        enlisting_begin(claims, job, lineup, now_ms);
        return true;
    }
    struct placement placement = match->placement;
    if (!tasks_cut(claims->tasks, job, &placement, now_ms))
        return false;
    booking_begin(claims, job, lineup ? lineup->class : job->lane->class, &placement, now_ms);
    circle_count_start(job, now_ms);
    claims_stop_waiting(claims, job);
    job_claimed(job);
    job->claim->unrecorded_in = claims->queue;
    if (!claims->jobs_run_unwatched)
        record_reach(claims, job, slot, now_ms);
    if (!claims->jobs_run_unwatched || job->has_policy)
        claim_record(job->claim);
    booking_offer(claims, job->claim, classad_retain(job->ad));
    tasks_claim_began(claims->tasks, job, now_ms);
    return true;
}

static void end_claim(struct claims *claims, struct claim *claim, const struct ended_message *ended,
                      int64_t now_ms)
{
    struct job *job = claim->job;
    struct slot *slot = claim->slot;
    if (claim->member) {
        gang_hear(claim->member, ended, claims->outbox);
        enlisting_settle(claims, job, now_ms);
        return;
    }
    if (ended->reason)
        note(claims->notes, LOG_LEVEL_INFO, "job %d.%d on %s: %s", job->id.cluster, job->id.proc,
             slot->name, ended->reason);
    booking_discharge(claims, claim, now_ms);
    if (ended_by_itself(ended)) {
        heirs_bequeath(claims->debts, matcher_turns(claims->matcher), claim, now_ms);
        claim_completed(claim, claims->farm, ended->at_ms);
    } else {
        claim_record(claim);
    }
    bool is_spent = tasks_claim_ended(claims->tasks, job, slot, ended, now_ms);
    booking_vacate(claims, claim, now_ms);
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
    struct ended_message ended = {
        .at_ms = now_ms, .outcome = CLAIM_EVICTED, .reason = (char *)"its removal was forced"};
    struct gang *gang = job->claim->member ? job->claim->member->gang : NULL;
    for (int32_t node = 0; gang && node < gang->count; node++)
        gang_hear(&gang->members[node], &ended, claims->outbox);
    end_claim(claims, job->claim, &ended, now_ms);
}

/* NULL unless that is the job's current attempt. */
static struct job *find_claimed(const struct claims *claims, struct claim_id id)
{
    struct job *job = queue_find(claims->queue, id.job);
    return job && job->claim && claim_id_equal(job_claim_id(job), id) ? job : NULL;
}

static struct claim *claim_on(const struct machine *machine, const struct job *job)
{
    if (!job || !job->claim->member)
        return job && job->claim->slot->machine == machine ? job->claim : NULL;
    for (size_t i = 0; i < machine->slots->len; i++) {
        const struct slot *slot = machine->slots->pdata[i];
        EACH_CLAIM_ON(claim, slot)
            if (claim->job == job)
                return claim;
    }
    return NULL;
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
        struct claim *claim = claim_on(machine, find_claimed(claims, id));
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
    struct claim *claim = claim_on(machine, find_claimed(claims, started->id));
    if (!claim)
        return;
    claim_set_identity(claim, started->identity,
                       claims->queue->records.store && !claim->unrecorded_in);
    claim->since_ms = started->at_ms;
    if (farm_note_start(claims->farm, claim->slot))
        matcher_stir(claims->matcher);
    if (!claim->unrecorded_in && claim == job_claim_on_node(claim->job, 0))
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
    const struct job *job = find_claimed(claims, ended->id);
    struct claim *claim = claim_on(machine, job);
    bool is_of_gang = job && job->claim->member; /* whose results are all forgotten at its end */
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
        if (ended_by_itself(ended) && !is_of_gang)
            pass_on(claims, &past, now_ms);
    }
    if (!is_of_gang)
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

static void plan_lease_check(struct claims *claims, const struct machine *machine)
{
    g_autoptr(GPtrArray) all = claims_on(machine);
    for (size_t i = 0; i < all->len; i++)
        claims->lease_check_ms =
            MIN(claims->lease_check_ms, claims_lease_end_ms(claims, all->pdata[i]));
}

void claims_machine_left(struct claims *claims, const struct machine *machine, int64_t now_ms)
{
    g_autoptr(GPtrArray) all = claims_on(machine);
    for (size_t i = 0; i < all->len; i++) {
        const struct claim *claim = all->pdata[i];
        if (claim->member)
            enlisting_settle(claims, claim->job, now_ms);
    }
    plan_lease_check(claims, machine);
}

static void check_leases_on(struct claims *claims, struct machine *machine, int64_t now_ms)
{
    g_autoptr(GPtrArray) all = claims_on(machine);
    for (size_t i = 0; i < all->len; i++)
        if (claims_lease_end_ms(claims, all->pdata[i]) <= now_ms)
            lose_claim(claims, all->pdata[i], "the machine stayed away past the lease", now_ms);
    plan_lease_check(claims, machine);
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

void claims_restore(struct claims *claims, int64_t now_ms)
{
    for (struct job *job = queue_first_from(claims->queue, (struct job_id){0}); job;
         job = queue_after(claims->queue, job->id)) {
        struct claim_terms terms;
        bool has_claim = job_claim_terms(job, claims->farm->kinds, &terms);
        if (has_claim && terms.nodes)
            enlisting_restore(claims, job, terms, now_ms);
        else if (has_claim)
            booking_restore(claims, job, &terms, now_ms);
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
