#include "startd/core/claim.h"

#include "classad/eval.h"
#include "startd/core/look.h"

enum {
    DYING_MS = 10 * MS_PER_S /* allowed for SIGKILL to take effect */
};

static const char *const activities[CLAIM_OVER] = {
    [CLAIM_BUSY] = "Busy",         [CLAIM_RETIRING] = "Retiring", [CLAIM_SUSPENDED] = "Suspended",
    [CLAIM_VACATING] = "Vacating", [CLAIM_KILLING] = "Killing",
};

struct claim *claim_create(struct claim_id id)
{
    struct claim *claim = g_new0(struct claim, 1);
    claim->id = id;
    claim->started_ms = claim->phase_ms = NEVER;
    claim->overdue_ms = claim->ruling_ms = claim->due_ms = NEVER;
    meter_init(&claim->meter);
    return claim;
}

void claim_destroy(struct claim *claim)
{
    slot_release(&claim->tenancy);
    classad_release(claim->job);
    classad_release(claim->identity);
    g_clear_pointer(&claim->view, view_destroy);
    g_free(claim->eviction_reason);
    g_free(claim->verdict.reason);
    g_free(claim->result.reason);
    g_free(claim);
}

static void record_verdict(struct classad *identity, const struct claim *claim)
{
    classad_set_string(identity, "State", "Preempting");
    classad_set_integer(identity, "EnteredCurrentState", whole_seconds(claim->phase_ms));
    classad_set_string(identity, "VacateReason", claim->verdict.reason);
    classad_set_integer(identity, "VacateDeadline", whole_seconds(claim->kill_ms + MS_PER_S - 1));
    if (!claim->verdict.hold)
        return;
    classad_set_integer(identity, IDENTITY_HOLD_CODE, claim->verdict.hold);
    classad_set_integer(identity, "HoldReasonSubCode", claim->verdict.subcode);
}

void claim_enter(struct claim *claim, enum claim_phase phase, int64_t now_ms)
{
    bool newly_signalled = claim->phase < CLAIM_VACATING && phase >= CLAIM_VACATING;
    if (phase != claim->phase) {
        claim->suspended_ms = claim_suspended_ms(claim, now_ms);
        claim->phase = phase;
        claim->phase_ms = now_ms;
    }
    g_clear_pointer(&claim->view, view_destroy);
    if (!claim->identity)
        return;

    OWNED(classad) *former = claim->identity;
    struct classad *identity = claim->identity = classad_copy(former);
    classad_set_string(identity, "Activity", activities[phase]);
    classad_set_integer(identity, "EnteredCurrentActivity", whole_seconds(claim->phase_ms));
    classad_set_integer(identity, "TotalJobSuspendTime", whole_seconds(claim->suspended_ms));
    if (claim->meter.known)
        meter_show(&claim->meter, identity);
    if (claim->preempted)
        classad_set_boolean(identity, IDENTITY_PREEMPTED, true);
    if (newly_signalled)
        record_verdict(identity, claim);
}

static int64_t recalled_ms(const struct claim *claim, const char *name)
{
    int64_t seconds = classad_integer_of(claim->identity, name, 0);
    return CLAMP(seconds, 0, NEVER / 2 / MS_PER_S) * MS_PER_S;
}

void claim_recall(struct claim *claim)
{
    const struct classad *identity = claim->identity;
    if (!identity || !classad_get(identity, "Activity"))
        return;
    for (enum claim_phase phase = CLAIM_BUSY; phase < CLAIM_OVER; phase++)
        if (g_str_equal(activities[phase], classad_string_of(identity, "Activity", "")))
            claim->phase = phase;
    claim->phase_ms = recalled_ms(claim, "EnteredCurrentActivity");
    claim->suspended_ms = recalled_ms(claim, "TotalJobSuspendTime");
    claim->preempted = classad_boolean_of(identity, IDENTITY_PREEMPTED, false);
    claim->kill_ms = recalled_ms(claim, "VacateDeadline");
    claim->verdict.reason = g_strdup(classad_string_of(identity, "VacateReason", NULL));
    claim->verdict.hold = (enum hold_code)classad_integer_of(identity, IDENTITY_HOLD_CODE, 0);
    claim->verdict.subcode = (int32_t)classad_integer_of(identity, "HoldReasonSubCode", 0);
    meter_recall(&claim->meter, identity);
}

void claim_end(struct claim *claim, const struct ended_message *result)
{
    const struct verdict *verdict = &claim->verdict;
    bool as_ordered = result->outcome == CLAIM_EVICTED && verdict->reason;
    claim->phase = CLAIM_OVER;
    claim->due_ms = NEVER;
    claim->result = *result;
    claim->result.id = claim->id;
    claim->result.reason = g_strdup(as_ordered ? verdict->reason : result->reason);
    if (as_ordered && verdict->hold) {
        claim->result.outcome = CLAIM_FAILED;
        claim->result.code = (int32_t)verdict->hold;
        claim->result.subcode = verdict->subcode;
    }
    claim->result.peak_memory_kib = MAX(result->peak_memory_kib, claim->meter.last.resident_kib);
    slot_release(&claim->tenancy);
    g_clear_pointer(&claim->job, classad_release);
    g_clear_pointer(&claim->view, view_destroy);
}

int64_t claim_suspended_ms(const struct claim *claim, int64_t now_ms)
{
    return claim->suspended_ms + (claim->phase == CLAIM_SUSPENDED ? now_ms - claim->phase_ms : 0);
}

int64_t claim_run_ms(const struct claim *claim, int64_t now_ms)
{
    if (claim->started_ms == NEVER)
        return 0;
    return MAX(now_ms - claim->started_ms - claim_suspended_ms(claim, now_ms), 0);
}

struct message claim_started_message(const struct claim *claim)
{
    return (struct message){
        .kind = MESSAGE_STARTED,
        .started = {claim->id, claim->started_ms, classad_retain(claim->identity)},
    };
}

struct message claim_ended_message(const struct claim *claim)
{
    struct message message = {.kind = MESSAGE_ENDED, .ended = claim->result};
    message.ended.reason = g_strdup(claim->result.reason);
    return message;
}

static int64_t lease_ms(const struct claim *claim)
{
    return claim->job ? job_lease_ms(claim->job) : (int64_t)DEFAULT_LEASE_S * MS_PER_S;
}

/* The negotiator may start the job elsewhere the moment the lease runs out, so it has to be dead
 * by then. */
int64_t claim_lease_kill_ms(const struct claim *claim)
{
    int64_t whole_ms = lease_ms(claim);
    return whole_ms - MIN(whole_ms / 10, DYING_MS);
}

/* A long time to vacate gives way, so that a short outage never costs a job. */
int64_t claim_lease_interrupt_ms(const struct claim *claim, int64_t vacate_ms)
{
    int64_t wanted_ms = claim_lease_kill_ms(claim) - vacate_ms;
    int64_t earliest_ms = lease_ms(claim) / 2;
    return MAX(wanted_ms, earliest_ms);
}
