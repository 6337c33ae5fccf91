#include "startd/core/claim.h"

#include "classad/eval.h"

enum {
    DYING_MS = 10 * MS_PER_S /* allowed for SIGKILL to take effect */
};

struct claim *claim_create(struct claim_id id)
{
    struct claim *claim = g_new0(struct claim, 1);
    claim->id = id;
    claim->link.data = claim;
    claim->started_ms = NEVER;
    return claim;
}

void claim_destroy(struct claim *claim)
{
    slot_release(&claim->tenancy);
    classad_release(claim->job);
    classad_release(claim->identity);
    g_free(claim->result.reason);
    g_free(claim);
}

void claim_end(struct claim *claim, const struct ended_message *result)
{
    bool as_ordered = result->outcome == CLAIM_EVICTED && claim->stop_reason;
    claim->phase = CLAIM_OVER;
    claim->result = *result;
    claim->result.id = claim->id;
    claim->result.reason = g_strdup(as_ordered ? claim->stop_reason : result->reason);
    slot_release(&claim->tenancy);
    g_clear_pointer(&claim->job, classad_release);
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

int64_t claim_vacate_ms(const struct claim *claim, const struct startd_settings *settings)
{
    if (!claim->job)
        return settings->max_vacate_ms;
    int64_t wanted_s = classad_integer_of(claim->job, "JobMaxVacateTime", INT32_MAX);
    return MIN(CLAMP(wanted_s, 0, INT32_MAX) * MS_PER_S, settings->max_vacate_ms);
}

/* The negotiator may start the job elsewhere the moment the lease runs out, so it has to be dead
 * by then. A long time to vacate gives way, so that a short outage never costs a job. */
struct lease claim_lease(const struct claim *claim, const struct startd_settings *settings)
{
    int64_t lease_ms = claim->job ? job_lease_ms(claim->job) : (int64_t)DEFAULT_LEASE_S * MS_PER_S;
    int64_t kill_ms = lease_ms - MIN(lease_ms / 10, DYING_MS);
    int64_t interrupt_ms = kill_ms - claim_vacate_ms(claim, settings);
    return (struct lease){MAX(interrupt_ms, lease_ms / 2), kill_ms};
}
