/* event.h: what happened to a job, kept until its owner's agent has written it to the job's log.
 *
 * An event is an ad. Every one has
 *
 *     EventNumber      rises with each event in the store's life
 *     EventTypeNumber  an enum event_type
 *     EventTime        Unix time
 *     Cluster, Proc
 *     UserLog          an absolute path
 *
 * and the attributes listed with its type. "The slot" is Cpus, Memory, Disk and any other kind
 * that the string Resources lists, each with its Request<X>. "The run" is RunUserCpu, RunSysCpu,
 * TotalUserCpu, TotalSysCpu and RunDuration in seconds, and MemoryUsage in MiB if it is known. */
#pragma once

/* HTCondor's numbers. */
enum event_type {
    EVENT_SUBMIT = 0,     /* Host */
    EVENT_EXECUTE = 1,    /* Host, SlotName, CondorScratchDir; the slot */
    EVENT_EVICTED = 4,    /* as EVENT_HELD; the slot; the run; as the next if it exited */
    EVENT_TERMINATED = 5, /* ExitCode or else ExitSignal; the slot; the run */
    EVENT_ABORTED = 9,    /* Reason */
    EVENT_SUSPENDED = 10,
    EVENT_UNSUSPENDED = 11,
    EVENT_HELD = 12,     /* Reason, ReasonCode, ReasonSubCode */
    EVENT_RELEASED = 13, /* Reason */
};
