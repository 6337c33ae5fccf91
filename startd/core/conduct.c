#include "startd/core/conduct.h"

#include "startd/core/policy.h"

/* A job that is slow to measure is measured less often, so that the keeper has time for others. */
enum {
    REST_PER_MEASURING = 10
};

static struct look look_at(const struct startd *startd, struct claim *claim, int64_t now_ms)
{
    return (struct look){startd->settings, startd->kinds, &startd->readings, claim, now_ms, false};
}

/* Phases */

/* The keeper has the record before the order, so that no startd finds a job that it cannot explain.
 * Either signal also continues a suspended job. */
static void instruct_keeper(struct startd *startd, const struct claim *claim, bool maybe_suspended)
{
    if (claim->identity)
        emit(startd,
             (struct startd_action){.kind = STARTD_RECORD,
                                    .record = {claim->id, classad_retain(claim->identity)}});
    if (claim->phase == CLAIM_KILLING)
        order(startd, STARTD_KILL, claim);
    else if (claim->phase == CLAIM_VACATING)
        order(startd, STARTD_INTERRUPT, claim);
    else if (claim->phase == CLAIM_SUSPENDED)
        order(startd, STARTD_SUSPEND, claim);
    else if (maybe_suspended)
        order(startd, STARTD_CONTINUE, claim);
}

static void carry_out(struct startd *startd, struct claim *claim, struct ruling ruling,
                      int64_t now_ms)
{
    claim->ruling_ms = ruling.again_ms;
    if (ruling.phase == claim->phase && ruling.preempted == claim->preempted)
        return;
    if (ruling.verdict.reason) {
        g_free(claim->verdict.reason);
        claim->verdict = ruling.verdict;
        claim->kill_ms = now_ms + ruling.vacate_ms;
    }
    bool was_suspended = claim->phase == CLAIM_SUSPENDED;
    claim->preempted = ruling.preempted;
    claim_enter(claim, ruling.phase, now_ms);
    instruct_keeper(startd, claim, was_suspended);
    report_start(startd, claim);
    int64_t first_ms = policy_first_ruling_ms(startd->settings, claim, now_ms);
    claim->ruling_ms = MIN(claim->ruling_ms, first_ms);
}

static void interrupt(struct startd *startd, struct claim *claim, const char *reason,
                      int64_t now_ms)
{
    struct look look = look_at(startd, claim, now_ms);
    struct ruling ruling = {
        .phase = CLAIM_VACATING,
        .verdict.reason = g_strdup(reason),
        .vacate_ms = policy_vacate_ms(&look),
        .preempted = claim->preempted,
        .again_ms = NEVER,
    };
    carry_out(startd, claim, ruling, now_ms);
}

/* Timers */

static int64_t ruling_due_ms(const struct claim *claim)
{
    if (claim->phase >= CLAIM_KILLING)
        return NEVER;
    return MIN(claim->ruling_ms,
               claim->phase == CLAIM_VACATING ? claim->kill_ms : claim->overdue_ms);
}

/* When the lease calls for the job's next signal. While WELCOME may be on its way, the soft one
 * waits as long as it can. */
static int64_t lease_due_ms(const struct startd *startd, struct claim *claim, int64_t now_ms)
{
    if (startd->cut_off_ms == NEVER || claim->phase >= CLAIM_KILLING)
        return NEVER;
    if (claim->phase == CLAIM_VACATING || in_touch(startd))
        return startd->cut_off_ms + claim_lease_kill_ms(claim);
    struct look look = look_at(startd, claim, now_ms);
    return startd->cut_off_ms + claim_lease_interrupt_ms(claim, policy_vacate_ms(&look));
}

static void schedule(struct startd *startd, struct claim *claim, int64_t now_ms)
{
    int64_t lease_ms = lease_due_ms(startd, claim, now_ms);
    int64_t ruling_ms = ruling_due_ms(claim);
    claim->due_ms = MIN(MIN(lease_ms, ruling_ms), claim->meter.due_ms);
    startd->due_ms = MIN(startd->due_ms, claim->due_ms);
}

/* Each answer sets the time of the next question, so a keeper that gives none costs no timer. */
static void measure(struct startd *startd, struct claim *claim, int64_t now_ms)
{
    claim->meter.due_ms = NEVER;
    claim->meter.asked_ms = now_ms;
    order(startd, claim->meter.with_disk ? STARTD_MEASURE_WITH_DISK : STARTD_MEASURE, claim);
}

static void rule_on(struct startd *startd, struct claim *claim, int64_t now_ms)
{
    struct look look = look_at(startd, claim, now_ms);
    struct ruling ruling = policy_rule(&look);
    if (view_reads_usage(claim->view) && claim->meter.asked_ms == NEVER) {
        claim->meter.with_disk = view_reads_disk(claim->view);
        measure(startd, claim, now_ms);
    }
    carry_out(startd, claim, ruling, now_ms);
}

static void keep_lease(struct startd *startd, struct claim *claim, int64_t now_ms)
{
    if (claim->phase < CLAIM_VACATING && lease_due_ms(startd, claim, now_ms) <= now_ms)
        interrupt(startd, claim, "the machine lost touch with the negotiator", now_ms);
    if (claim->phase == CLAIM_VACATING && lease_due_ms(startd, claim, now_ms) <= now_ms)
        claim->kill_ms = MIN(claim->kill_ms, now_ms);
}

void conduct_review(struct startd *startd, int64_t now_ms)
{
    startd->due_ms = NEVER;
    ROLL_EACH(entry, &startd->claims) {
        struct claim *claim = entry->claim;
        if (claim->phase == CLAIM_OVER)
            continue;
        keep_lease(startd, claim, now_ms);
        if (ruling_due_ms(claim) <= now_ms)
            rule_on(startd, claim, now_ms);
        if (claim->meter.due_ms <= now_ms)
            measure(startd, claim, now_ms);
        schedule(startd, claim, now_ms);
    }
}

/* News */

void conduct_started(struct startd *startd, struct claim *claim)
{
    int64_t at_ms = claim->started_ms;
    int64_t first_ms = policy_first_ruling_ms(startd->settings, claim, at_ms);
    claim->ruling_ms = MIN(claim->ruling_ms, first_ms);
    claim->overdue_ms = claim->job ? policy_overdue_ms(claim->job, at_ms) : NEVER;
    g_clear_pointer(&claim->view, view_destroy);
    schedule(startd, claim, at_ms);
}

void conduct_measured(struct startd *startd, struct claim *claim, const struct job_usage *usage)
{
    if (claim->meter.asked_ms == NEVER)
        return;
    int64_t rest_ms = REST_PER_MEASURING * (usage->at_ms - claim->meter.asked_ms);
    claim->meter.due_ms = usage->at_ms + MAX(startd->settings->polling_interval_ms, rest_ms);
    meter_add(&claim->meter, usage);
    g_clear_pointer(&claim->view, view_destroy);
    rule_on(startd, claim, usage->at_ms);
    schedule(startd, claim, usage->at_ms);
}

void conduct_evict(struct startd *startd, struct claim *claim, const struct evict_message *evict,
                   int64_t now_ms)
{
    bool reprieve = evict->manner == EVICT_REPRIEVE;
    if (reprieve ? claim->eviction == EVICT_REPRIEVE : evict->manner <= claim->eviction)
        return;
    const char *reason = evict->reason && *evict->reason ? evict->reason : "the room was wanted";
    claim->eviction = evict->manner;
    g_free(claim->eviction_reason);
    claim->eviction_reason = reprieve ? NULL : g_strdup(reason);
    rule_on(startd, claim, now_ms);
    schedule(startd, claim, now_ms);
}

void conduct_slot_changed(struct startd *startd, struct claim *claim, int64_t now_ms)
{
    g_clear_pointer(&claim->view, view_destroy);
    if (claim->started_ms != NEVER)
        claim->ruling_ms = MIN(claim->ruling_ms, now_ms);
    schedule(startd, claim, now_ms);
}

void conduct_cut_off(struct startd *startd, struct claim *claim, int64_t now_ms)
{
    if (claim->phase != CLAIM_OVER && claim->eviction <= EVICT_RETIRING)
        conduct_evict(startd, claim, &(struct evict_message){.manner = EVICT_REPRIEVE}, now_ms);
}

/* A retirement that the negotiator still wants is asked for again before the next ruling. */
void conduct_resume(struct startd *startd, struct claim *claim, int64_t now_ms)
{
    if (claim->meter.asked_ms != NEVER)
        claim->meter.due_ms = now_ms;
    if (claim->phase_ms == NEVER)
        return;
    instruct_keeper(startd, claim, true);
    claim->ruling_ms = MIN(claim->ruling_ms, now_ms + startd->settings->polling_interval_ms);
}

void conduct_stop(struct startd *startd, struct claim *claim, const char *reason, int64_t now_ms)
{
    if (claim->phase >= CLAIM_VACATING)
        return;
    interrupt(startd, claim, reason, now_ms);
    schedule(startd, claim, now_ms);
}

void conduct_ended(struct startd *startd, int64_t due_ms)
{
    if (due_ms == NEVER || due_ms > startd->due_ms)
        return;
    startd->due_ms = NEVER;
    ROLL_EACH(entry, &startd->claims)
        startd->due_ms = MIN(startd->due_ms, entry->claim->due_ms);
}
