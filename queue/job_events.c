#include "queue/job_events.h"

#include "classad/eval.h"
#include "common/shape.h"
#include "queue/event_spool.h"

static void copy(struct classad *event, const char *name, const struct classad *from,
                 const char *attribute)
{
    classad_set(event, name, classad_get(from, attribute));
}

static void describe_slot(struct classad *event, const struct resource_kinds *kinds,
                          const struct job *job)
{
    struct shape asked;
    shape_of_job(job->ad, NULL, kinds, 0, &asked, NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    for (int i = 0; i < kinds->count; i++) {
        int64_t given = classad_integer_of(job->ad, kinds->kind[i].provisioned, 0);
        if (given == 0 && i > RESOURCE_DISK)
            continue;
        classad_set_integer(event, kinds->kind[i].name, given);
        classad_set_integer(event, kinds->kind[i].request, asked.per_node.amount[i]);
        g_string_append_printf(names, "%s%s", i ? " " : "", kinds->kind[i].name);
    }
    classad_set_string(event, "Resources", names->str);
}

static void describe_run(struct classad *event, const struct job *job,
                         const struct ended_message *ended, int64_t run_s)
{
    classad_set_integer(event, "RunUserCpu", whole_seconds(ended->user_cpu_ms));
    classad_set_integer(event, "RunSysCpu", whole_seconds(ended->system_cpu_ms));
    classad_set_integer(event, "TotalUserCpu",
                        classad_integer_of(job->ad, "CumulativeRemoteUserCpu", 0));
    classad_set_integer(event, "TotalSysCpu",
                        classad_integer_of(job->ad, "CumulativeRemoteSysCpu", 0));
    classad_set_integer(event, "RunDuration", run_s);
    if (classad_get(job->ad, "TransferredInputBytes")) {
        classad_set_integer(event, "RunReceivedBytes", ended->input_bytes);
        classad_set_integer(event, "RunSentBytes", ended->output_bytes);
        copy(event, "TotalReceivedBytes", job->ad, "TransferredInputBytes");
        copy(event, "TotalSentBytes", job->ad, "TransferredOutputBytes");
    }
    if (ended->peak_memory_kib > 0)
        copy(event, "MemoryUsage", job->ad, "MemoryUsage");
}

void job_log_submit(struct queue *queue, const struct job *job, int64_t at_ms)
{
    OWNED(classad) *event = event_create(queue, job, EVENT_SUBMIT, at_ms);
    if (!event)
        return;
    classad_set_string(event, "Host",
                       classad_string_of(job->ad, SUBMIT_HOST, queue->host->full_hostname));
    event_spool_add(queue, job, event);
}

void job_log_execute(struct queue *queue, const struct job *job,
                     const struct started_message *started)
{
    OWNED(classad) *event = event_create(queue, job, EVENT_EXECUTE, started->at_ms);
    if (!event)
        return;
    copy(event, "Host", job->ad, "ClaimedStartd");
    copy(event, "SlotName", job->ad, "RemoteHost");
    copy(event, "CondorScratchDir", started->identity, "CondorScratchDir");
    describe_slot(event, queue->kinds, job);
    event_spool_add(queue, job, event);
}

void job_log_evicted(struct queue *queue, const struct job *job, const struct ended_message *ended,
                     int64_t run_s)
{
    OWNED(classad) *event = event_create(queue, job, EVENT_EVICTED, ended->at_ms);
    if (!event)
        return;
    copy(event, "Reason", job->ad, "VacateReason");
    classad_set_integer(event, "ReasonCode", ended->code);
    classad_set_integer(event, "ReasonSubCode", ended->subcode);
    describe_slot(event, queue->kinds, job);
    describe_run(event, job, ended, run_s);
    event_spool_add(queue, job, event);
}

static void describe_exit(struct classad *event, const struct queue *queue, const struct job *job,
                          const struct ended_message *ended, int64_t run_s)
{
    classad_set_integer(event, ended->outcome == CLAIM_SIGNALLED ? "ExitSignal" : "ExitCode",
                        ended->code);
    describe_slot(event, queue->kinds, job);
    describe_run(event, job, ended, run_s);
}

void job_log_terminated(struct queue *queue, const struct job *job,
                        const struct ended_message *ended, int64_t run_s)
{
    OWNED(classad) *event = event_create(queue, job, EVENT_TERMINATED, ended->at_ms);
    if (!event)
        return;
    describe_exit(event, queue, job, ended, run_s);
    event_spool_add(queue, job, event);
}

void job_log_requeued(struct queue *queue, const struct job *job, const struct ended_message *ended,
                      int64_t run_s, const char *reason)
{
    OWNED(classad) *event = event_create(queue, job, EVENT_EVICTED, ended->at_ms);
    if (!event)
        return;
    classad_set_string(event, "Reason", reason);
    describe_exit(event, queue, job, ended, run_s);
    event_spool_add(queue, job, event);
}

void job_log_held(struct queue *queue, const struct job *job, int64_t at_ms)
{
    OWNED(classad) *event = event_create(queue, job, EVENT_HELD, at_ms);
    if (!event)
        return;
    copy(event, "Reason", job->ad, "HoldReason");
    copy(event, "ReasonCode", job->ad, "HoldReasonCode");
    copy(event, "ReasonSubCode", job->ad, "HoldReasonSubCode");
    event_spool_add(queue, job, event);
}

void job_log_plain(struct queue *queue, const struct job *job, enum event_type type, int64_t at_ms)
{
    OWNED(classad) *event = event_create(queue, job, type, at_ms);
    if (event)
        event_spool_add(queue, job, event);
}

void job_log_reason(struct queue *queue, const struct job *job, enum event_type type,
                    const char *attribute, int64_t at_ms)
{
    OWNED(classad) *event = event_create(queue, job, type, at_ms);
    if (!event)
        return;
    copy(event, "Reason", job->ad, attribute);
    event_spool_add(queue, job, event);
}
