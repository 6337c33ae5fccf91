/* job.h: how jobs and their claims are named, and HTCondor's numbers for their states. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct job_id {
    int32_t cluster; /* from 1 */
    int32_t proc;    /* from 0, or EVERY_PROC where a whole cluster is meant */
};

enum {
    EVERY_PROC = -1
};

/* One attempt to run a job. A report about an older attempt changes nothing. */
struct claim_id {
    struct job_id job;
    int32_t attempt; /* from 1 */
};

enum job_status {
    JOB_IDLE = 1,
    JOB_RUNNING = 2,
    JOB_REMOVED = 3,
    JOB_COMPLETED = 4,
    JOB_HELD = 5,
};

enum hold_code {
    HOLD_USER_REQUEST = 1,
    HOLD_JOB_POLICY = 3,
    HOLD_FAILED_TO_CREATE_PROCESS = 6,
    HOLD_UNABLE_TO_OPEN_OUTPUT = 7,
    HOLD_UNABLE_TO_OPEN_INPUT = 8,
    HOLD_TRANSFER_OUTPUT_ERROR = 12,
    HOLD_TRANSFER_INPUT_ERROR = 13,
    HOLD_BAD_INITIAL_DIR = 14,
    HOLD_SUBMITTED_ON_HOLD = 15,
    HOLD_MACHINE_POLICY = 21, /* WANT_HOLD */
    HOLD_NO_ACCOUNT = 23,
    HOLD_SYSTEM_POLICY = 26,
    HOLD_BAD_MATCH_MACRO = 32, /* a $$(X) that the machine cannot fill in */
    HOLD_OUT_OF_MEMORY = 34,
    HOLD_JOB_DURATION_EXCEEDED = 46,
    HOLD_EXECUTE_DURATION_EXCEEDED = 47,
    HOLD_TOO_COSTLY = 900, /* croft's own: an expression of the job's is too much work */
};

/* In a pool of many hosts, the attribute that says whose agent serves the job. */
#define SUBMIT_HOST "SubmitHost"

/* How long a claim outlasts its connection, unless the job's JobLeaseDuration says otherwise. */
enum {
    DEFAULT_LEASE_S = 2400
};

struct classad;
int64_t job_lease_ms(const struct classad *job);

/* In return for room that is kept for others. */
bool job_accepts_eviction(const struct classad *job);

/* Its ClusterId and ProcId; 0 for one that is missing. */
struct job_id job_id_of(const struct classad *job);

/* Reads all of "12.3", or of "12" as EVERY_PROC. */
bool job_id_parse(const char *text, struct job_id *id);

static inline int job_id_compare(struct job_id a, struct job_id b)
{
    if (a.cluster != b.cluster)
        return a.cluster < b.cluster ? -1 : 1;
    return (a.proc > b.proc) - (a.proc < b.proc);
}

static inline bool claim_id_equal(struct claim_id a, struct claim_id b)
{
    return job_id_compare(a.job, b.job) == 0 && a.attempt == b.attempt;
}
