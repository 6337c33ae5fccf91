#include "queue/lifecycle.h"

#include "classad/eval.h"
#include "common/alternatives.h"
#include "common/instant.h"
#include "common/locality.h"
#include "common/slot_ad.h"
#include "queue/job_events.h"

/* HTCondor's VacateReasonCode for a removal. That of a hold is its hold code. */
enum {
    VACATED_FOR_REMOVAL = 1023
};

/* How many a job gains by starting. */
enum {
    RUNNING_ATTRIBUTES = 16
};

static void count_up(struct job *job, const char *name, int64_t more)
{
    int64_t so_far = classad_integer_of(job->ad, name, 0);
    classad_set_integer(job->ad, name,
                        MIN(CLAMP(so_far, 0, INT32_MAX) + MIN(more, INT32_MAX), INT32_MAX));
}

static void count(struct job *job, const char *name)
{
    count_up(job, name, 1);
}

static void add_up(struct job *job, const char *name, double more)
{
    classad_set_real(job->ad, name, classad_real_of(job->ad, name, 0) + more);
}

static void rename_attribute(struct job *job, const char *from, const char *to)
{
    classad_set(job->ad, to, classad_get(job->ad, from));
    classad_remove(job->ad, from);
}

static void show_status(struct job *job, enum job_status last, int64_t at_ms)
{
    classad_set_integer(job->ad, "LastJobStatus", last);
    classad_set_integer(job->ad, "JobStatus", job->status);
    classad_set_integer(job->ad, "EnteredCurrentStatus", whole_seconds(at_ms));
}

static void enter(struct job *job, enum job_status status, int64_t at_ms)
{
    enum job_status last = job->status;
    job->status = status;
    show_status(job, last, at_ms);
}

static bool has_claim(const struct job *job)
{
    return classad_get(job->ad, "ClaimedSlot") != NULL;
}

static bool has_started(const struct job *job)
{
    return has_claim(job) && classad_get(job->ad, "JobCurrentStartExecutingDate");
}

static int64_t seconds_run(const struct job *job, int64_t until_ms)
{
    int64_t until_s = whole_seconds(until_ms);
    int64_t since_s = classad_integer_of(job->ad, "JobCurrentStartExecutingDate", until_s);
    return MAX(until_s - since_s, 0);
}

struct claim_id job_claim_id(const struct job *job)
{
    return (struct claim_id){job->id, job->attempt};
}

bool job_claim_terms(const struct job *job, const struct resource_kinds *kinds,
                     struct claim_terms *terms)
{
    if (!has_claim(job))
        return false;
    *terms = (struct claim_terms){
        .startd = classad_string_of(job->ad, "ClaimedStartd", ""),
        .slot = classad_string_of(job->ad, "ClaimedSlot", ""),
        .nodes = classad_string_of(job->ad, "ClaimedNodes", NULL),
        .weight = classad_real_of(job->ad, "MachineAttrSlotWeight0", 0),
        .gone_ms = deadline_ms_in(job->ad, "ClaimDeadline"),
    };
    for (int i = 0; i < kinds->count; i++) {
        int64_t amount = classad_integer_of(job->ad, kinds->kind[i].provisioned, 0);
        terms->portion.amount[i] = CLAMP(amount, 0, RESOURCE_AMOUNT_LIMIT);
    }
    return true;
}

void job_claimed(struct job *job)
{
    job->status = JOB_RUNNING;
    job->attempt = CLAMP(job->attempt, 0, INT32_MAX - 1) + 1;
}

/* The machine reads the ad that it was given, and ours goes on changing. Were the two to differ on
 * the lease, the job could start elsewhere while it still runs. */
static void fix_lease(struct classad *ad)
{
    const struct classad_expr *lease = classad_get(ad, "JobLeaseDuration");
    if (lease && !classad_expr_literal(lease))
        classad_set_integer(ad, "JobLeaseDuration", whole_seconds(job_lease_ms(ad)));
}

void job_record_claim(struct queue *queue, struct job *job, const struct claim_terms *terms,
                      int64_t now_ms)
{
    struct classad *ad = job->ad;
    if (job->attempt == 1)
        classad_reserve(ad, RUNNING_ATTRIBUTES);
    show_status(job, JOB_IDLE, now_ms);
    classad_set_integer(ad, "NumJobMatches", job->attempt);
    classad_set_string(ad, "ClaimedStartd", terms->startd);
    classad_set_string(ad, "ClaimedSlot", terms->slot);
    classad_set(ad, "RemoteHost", classad_get(ad, "ClaimedSlot"));
    classad_set_real(ad, "MachineAttrSlotWeight0", terms->weight);
    if (terms->nodes)
        classad_set_string(ad, "ClaimedNodes", terms->nodes);
    if (terms->gone_ms != NEVER)
        classad_set_integer(ad, "ClaimDeadline", whole_seconds(terms->gone_ms));
    classad_set_integer(ad, "JobCurrentStartDate", whole_seconds(now_ms));
    classad_remove(ad, "JobCurrentStartExecutingDate");
    for (int i = 0; i < queue->kinds->count; i++) {
        if (terms->portion.amount[i] > 0)
            classad_set_integer(ad, queue->kinds->kind[i].provisioned, terms->portion.amount[i]);
        else
            classad_remove(ad, queue->kinds->kind[i].provisioned);
    }
    fix_lease(ad);
    queue_save(queue, job);
}

static bool is_suspended(const struct job *job)
{
    return classad_integer_of(job->ad, "LastSuspensionTime", 0) > 0;
}

static void end_suspension(struct job *job, int64_t at_s)
{
    int64_t since_s = classad_integer_of(job->ad, "LastSuspensionTime", 0);
    int64_t suspended_s = at_s > since_s ? at_s - since_s : 0;
    count_up(job, "CumulativeSuspensionTime", suspended_s);
    count_up(job, "UncommittedSuspensionTime", suspended_s);
    classad_set_integer(job->ad, "LastSuspensionTime", 0);
}

static void follow_activity(struct queue *queue, struct job *job, const struct classad *identity)
{
    bool suspended = g_str_equal(classad_string_of(identity, "Activity", ""), "Suspended");
    if (suspended == is_suspended(job))
        return;
    int64_t at_s = classad_integer_of(identity, "EnteredCurrentActivity", 0);
    at_s = CLAMP(at_s, 1, NEVER / MS_PER_S);
    if (suspended) {
        count(job, "TotalSuspensions");
        classad_set_integer(job->ad, "LastSuspensionTime", at_s);
    } else {
        end_suspension(job, at_s);
    }
    if (job->status == JOB_RUNNING)
        job_log_plain(queue, job, suspended ? EVENT_SUSPENDED : EVENT_UNSUSPENDED, at_s * MS_PER_S);
    queue_save(queue, job);
}

static void begin_run(struct queue *queue, struct job *job, const struct started_message *started)
{
    count(job, "NumJobStarts");
    classad_set(job->ad, "JobRunCount", classad_get(job->ad, "NumJobStarts"));
    classad_set_integer(job->ad, "JobCurrentStartExecutingDate", whole_seconds(started->at_ms));
    if (!classad_get(job->ad, "JobStartDate"))
        classad_set_integer(job->ad, "JobStartDate", whole_seconds(started->at_ms));
    const struct classad_expr *slot = classad_get(started->identity, "Name");
    if (classad_expr_literal(slot) && classad_expr_literal(slot)->type == CLASSAD_STRING)
        classad_set(job->ad, "RemoteHost", slot);
    if (job->status == JOB_RUNNING)
        job_log_execute(queue, job, started);
    queue_save(queue, job);
}

void job_started(struct queue *queue, struct job *job, const struct started_message *started)
{
    if (!classad_get(job->ad, "JobCurrentStartExecutingDate"))
        begin_run(queue, job, started);
    if (classad_get(started->identity, "Activity"))
        follow_activity(queue, job, started->identity);
}

static double slot_time(const struct job *job, const struct ended_message *ended)
{
    return (double)seconds_run(job, ended->at_ms) *
           classad_real_of(job->ad, "MachineAttrSlotWeight0", 0);
}

static void account_for_run(struct job *job, const struct ended_message *ended)
{
    double run_s = (double)seconds_run(job, ended->at_ms);
    double user_s = (double)ended->user_cpu_ms / MS_PER_S;
    double system_s = (double)ended->system_cpu_ms / MS_PER_S;
    classad_set_real(job->ad, "LastRemoteWallClockTime", run_s);
    classad_set_real(job->ad, "RemoteUserCpu", user_s);
    classad_set_real(job->ad, "RemoteSysCpu", system_s);
    add_up(job, "RemoteWallClockTime", run_s);
    add_up(job, "CumulativeRemoteUserCpu", user_s);
    add_up(job, "CumulativeRemoteSysCpu", system_s);
    add_up(job, "CumulativeSlotTime", slot_time(job, ended));
    if (ended->input_bytes || ended->output_bytes) {
        add_up(job, "TransferredInputBytes", (double)ended->input_bytes);
        add_up(job, "TransferredOutputBytes", (double)ended->output_bytes);
    }
    if (is_suspended(job))
        end_suspension(job, whole_seconds(ended->at_ms));
    if (ended->peak_memory_kib > 0) {
        classad_set_integer(job->ad, "ResidentSetSize", ended->peak_memory_kib);
        classad_set_integer(job->ad, "MemoryUsage", (ended->peak_memory_kib - 1) / 1024 + 1);
    }
}

static void record_exit(struct job *job, const struct ended_message *ended)
{
    bool signalled = ended->outcome == CLAIM_SIGNALLED;
    count(job, "NumJobCompletions");
    classad_set_boolean(job->ad, "ExitBySignal", signalled);
    classad_set_integer(job->ad, signalled ? "ExitSignal" : "ExitCode", ended->code);
    classad_remove(job->ad, signalled ? "ExitCode" : "ExitSignal");
}

static void complete(struct queue *queue, struct job *job, const struct ended_message *ended)
{
    enter(job, JOB_COMPLETED, ended->at_ms);
    classad_set_integer(job->ad, "CompletionDate", whole_seconds(ended->at_ms));
    classad_set_integer(job->ad, "CommittedTime", seconds_run(job, ended->at_ms));
    classad_set_real(job->ad, "CommittedSlotTime", slot_time(job, ended));
    count_up(job, "CommittedSuspensionTime",
             classad_integer_of(job->ad, "UncommittedSuspensionTime", 0));
    job_log_terminated(queue, job, ended, seconds_run(job, ended->at_ms));
}

/* Says that a running job has lost its place, if its log ever said that it had one. */
static void vacate(struct queue *queue, struct job *job, const struct ended_message *ended)
{
    if (job->status != JOB_RUNNING || !has_started(job))
        return;
    count(job, "NumVacates");
    classad_set_string(job->ad, "VacateReason", ended->reason ? ended->reason : "");
    classad_set_integer(job->ad, "LastVacateTime", whole_seconds(ended->at_ms));
    job_log_evicted(queue, job, ended, seconds_run(job, ended->at_ms));
}

static void put_on_hold(struct queue *queue, struct job *job, const struct verdict *why,
                        int64_t at_ms)
{
    enter(job, JOB_HELD, at_ms);
    count(job, "NumHolds");
    classad_set_string(job->ad, "HoldReason", why->reason ? why->reason : "");
    classad_set_integer(job->ad, "HoldReasonCode", why->code);
    classad_set_integer(job->ad, "HoldReasonSubCode", why->subcode);
    job_log_held(queue, job, at_ms);
}

static void release(struct queue *queue, struct job *job, const char *reason, int64_t at_ms)
{
    enter(job, JOB_IDLE, at_ms);
    rename_attribute(job, "HoldReason", "LastHoldReason");
    rename_attribute(job, "HoldReasonCode", "LastHoldReasonCode");
    rename_attribute(job, "HoldReasonSubCode", "LastHoldReasonSubCode");
    classad_set_string(job->ad, "ReleaseReason", reason);
    job_log_reason(queue, job, EVENT_RELEASED, "ReleaseReason", at_ms);
}

static void follow_verdict(struct queue *queue, struct job *job, const struct verdict *verdict,
                           int64_t at_ms)
{
    if (verdict->kind == VERDICT_HOLD) {
        put_on_hold(queue, job, verdict, at_ms);
    } else if (verdict->kind == VERDICT_RELEASE) {
        release(queue, job, verdict->reason, at_ms);
    } else if (verdict->kind == VERDICT_REMOVE) {
        enter(job, JOB_REMOVED, at_ms);
        classad_set_string(job->ad, "RemoveReason", verdict->reason);
    } else {
        enter(job, JOB_IDLE, at_ms);
    }
}

static void take_exit(struct queue *queue, struct job *job, const struct ended_message *ended)
{
    record_exit(job, ended);
    struct verdict verdict = {.kind = VERDICT_NONE};
    if (job->has_policy)
        verdict = job_policy_on_exit(queue->site, job->ad, ended->at_ms);
    if (verdict.kind == VERDICT_NONE) {
        complete(queue, job, ended);
        return;
    }
    job_log_requeued(queue, job, ended, seconds_run(job, ended->at_ms), verdict.reason);
    follow_verdict(queue, job, &verdict, ended->at_ms);
    g_free(verdict.reason);
}

static void take_outcome(struct queue *queue, struct job *job, const struct ended_message *ended)
{
    if (ended_by_itself(ended)) {
        take_exit(queue, job, ended);
        return;
    }
    vacate(queue, job, ended);
    struct verdict verdict = {ended->outcome == CLAIM_FAILED ? VERDICT_HOLD : VERDICT_RUN_AGAIN,
                              (enum hold_code)ended->code, ended->subcode, .reason = ended->reason};
    follow_verdict(queue, job, &verdict, ended->at_ms);
}

static void drop(struct queue *queue, struct job *job)
{
    if (!queue->records.store)
        g_array_append_val(queue->dropped, job->id);
    queue_retire(queue, job);
}

static bool save_or_retire(struct queue *queue, struct job *job, int64_t at_ms)
{
    if (has_claim(job) || (job->status != JOB_COMPLETED && job->status != JOB_REMOVED)) {
        queue_save(queue, job);
        return true;
    }
    if (job->status == JOB_REMOVED)
        job_log_reason(queue, job, EVENT_ABORTED, "RemoveReason", at_ms);
    (job->status == JOB_REMOVED ? drop : queue_retire)(queue, job);
    return false;
}

bool job_ended(struct queue *queue, struct job *job, const struct ended_message *ended)
{
    bool final = (ended_by_itself(ended) || ended->outcome == CLAIM_FAILED) && !job->has_policy;
    if (!queue->records.store && job->status == JOB_RUNNING && final) {
        queue_retire(queue, job); /* there is no history or log, and no user to release it */
        return false;
    }
    if (has_started(job))
        account_for_run(job, ended);
    if (job->status == JOB_RUNNING)
        take_outcome(queue, job, ended);
    rename_attribute(job, "RemoteHost", "LastRemoteHost");
    classad_remove(job->ad, "UncommittedSuspensionTime");
    classad_remove(job->ad, "ClaimedStartd");
    classad_remove(job->ad, "ClaimedSlot");
    classad_remove(job->ad, "ClaimDeadline");
    if (classad_get(job->ad, "ClaimedNodes"))
        classad_set_integer(job->ad, "CurrentHosts", 0);
    classad_remove(job->ad, "ClaimedNodes");
    if (job->status == JOB_IDLE || job->status == JOB_HELD) {
        classad_remove(job->ad, "AllRemoteHosts");
        alternatives_revert(job->ad);
    }
    classad_remove(job->ad, LOCAL_DATA_FILES_ATTRIBUTE);
    return save_or_retire(queue, job, ended->at_ms);
}

bool job_obey(struct queue *queue, struct job *job, const struct verdict *verdict, int64_t now_ms)
{
    int32_t code = verdict->kind == VERDICT_REMOVE ? VACATED_FOR_REMOVAL : (int32_t)verdict->code;
    vacate(
        queue, job,
        &(struct ended_message){
            .at_ms = now_ms, .code = code, .subcode = verdict->subcode, .reason = verdict->reason});
    follow_verdict(queue, job, verdict, now_ms);
    return save_or_retire(queue, job, now_ms);
}

void job_drop_if_stuck(struct queue *queue, struct job *job)
{
    if (!queue->records.store && job->status == JOB_HELD && !has_claim(job))
        drop(queue, job);
}
