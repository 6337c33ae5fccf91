/* message.h: what the cores and the tools say to each other.
 *
 * These are the messages of net/croft.proto with their ads parsed and their resources numbered.
 * A shell converts and validates at the edge; cores in one process hand them over as they are.
 * A message owns everything that it points to. Only fields marked so may be NULL.
 *
 * The life of a claim:
 *
 *     negotiator                startd
 *       commits, then CLAIM  ->   checks again, starts the job
 *                            <-   STARTED, unless it refuses or the start fails
 *       STOP or EVICT, maybe ->
 *                            <-   ENDED, and keeps the result
 *       commits, then FORGET ->   drops the result
 *
 * On every new connection a startd sends MACHINE, then STARTED and ENDED again for each claim
 * not yet forgotten, so that either side may die at any point. Only WELCOME renews its leases. */
#pragma once

#include "classad/ad.h"
#include "common/data_file.h"
#include "common/job.h"
#include "common/needs.h"
#include "common/task.h"

enum message_kind {
    MESSAGE_FAILURE, /* the answer to any request that was refused */

    MESSAGE_MACHINE, /* answered by WELCOME */
    MESSAGE_WELCOME,
    MESSAGE_SLOT,
    MESSAGE_CLAIM,
    MESSAGE_STARTED,
    MESSAGE_STOP,
    MESSAGE_EVICT,
    MESSAGE_ENDED,
    MESSAGE_FORGET,

    MESSAGE_NEW_CLUSTER, /* answered by CLUSTER */
    MESSAGE_CLUSTER,
    MESSAGE_JOBS,   /* answered by DONE */
    MESSAGE_COMMIT, /* answered by DONE, once all the JOBS of this connection are durable */
    MESSAGE_DONE,

    MESSAGE_QUERY, /* answered by PAGE */
    MESSAGE_ACT,   /* answered by PAGE */
    MESSAGE_PAGE,

    MESSAGE_ADJUST, /* answered by DONE */

    MESSAGE_DRAIN, /* answered by PAGE */
    MESSAGE_HOLDS, /* answered by NEEDS, when there are some or there are holds */
    MESSAGE_NEEDS,

    MESSAGE_WANT_EVENTS, /* answered by EVENTS, when there may be some */
    MESSAGE_EVENTS,

    MESSAGE_CALL,

    MESSAGE_HARVEST, /* answered by DONE */
    MESSAGE_IMPORT,  /* answered by DONE, and the last by PAGE */
    MESSAGE_UNLIST,  /* answered by PAGE */

    MESSAGE_TASK,   /* answered by PAGE */
    MESSAGE_RANGES, /* answered by RANGES */

    MESSAGE_RECONFIG, /* between shells: no core hears it */
    MESSAGE_LOAN,     /* the same; answered by PAGE */

    MESSAGE_KIND_COUNT,
};

struct machine_message {
    char *name;       /* of the startd; unique in the pool */
    GPtrArray *slots; /* ads, each with a Name of its own */
    GArray *claims;   /* struct claim_id: every claim not yet forgotten */
};

struct claim_message {
    struct claim_id id;
    char *slot;               /* the partitionable or static slot's Name */
    struct resources portion; /* what the negotiator set aside */
    struct classad *job;      /* not to be changed: the sender may share it */
};

struct started_message {
    struct claim_id id;
    int64_t at_ms;
    struct classad *identity; /* as in struct slot_claim, with CondorScratchDir */
};

/* From the gentlest on. A claim follows the harshest that it has been sent since any reprieve. */
enum eviction {
    EVICT_REPRIEVE, /* not after all, unless the job has been signalled already */
    EVICT_DRAINING, /* as the next, but never if no retirement time is configured */
    EVICT_RETIRING, /* as the next, timed to end with the job's retirement time */
    EVICT_QUICK,    /* the soft signal, and the hard one after the time to vacate */
    EVICT_FAST,     /* the hard signal */
    EVICTION_COUNT,
};

struct evict_message {
    struct claim_id id;
    enum eviction manner;
    char *reason;
};

enum claim_outcome {
    CLAIM_EXITED,    /* by itself; `code` is its exit status */
    CLAIM_SIGNALLED, /* by itself; `code` is the signal */
    CLAIM_EVICTED,   /* stopped or lost before its end; it may run again */
    CLAIM_REFUSED,   /* the startd did not agree to the match */
    CLAIM_FAILED,    /* the job is at fault; `code` is an enum hold_code, `subcode` an errno */
    CLAIM_OUTCOME_COUNT,
};

struct ended_message {
    struct claim_id id;
    int64_t at_ms;
    enum claim_outcome outcome;
    int32_t code;
    int32_t subcode;
    char *reason; /* for a person; NULL if the job ended by itself */
    int64_t user_cpu_ms;
    int64_t system_cpu_ms;
    int64_t peak_memory_kib;
    int64_t input_bytes; /* of the files that were transferred */
    int64_t output_bytes;
};

static inline bool ended_by_itself(const struct ended_message *ended)
{
    return ended->outcome == CLAIM_EXITED || ended->outcome == CLAIM_SIGNALLED;
}

/* Jobs of a cluster that this connection was given, in order of ProcId from 0. Nothing is queued
 * before COMMIT; a FAILURE, or the connection's end, drops the whole submission. */
struct jobs_message {
    int32_t cluster;
    struct classad *shared; /* the cluster's ad in its first JOBS, NULL in later ones */
    GPtrArray *jobs;        /* ads of which only their own layer is sent */
};

enum {
    USAGE_HOUR_S = 3600,
    USAGE_KEPT_S = 400 * 24 * USAGE_HOUR_S,
};

/* In Unix time. Each end counts as the start of its hour. */
struct period {
    int64_t since_s, until_s;
};

/* The jobs that match any of `ids` and `owners`, or all if both are empty, and `constraint`. */
struct selection {
    GArray *ids;                     /* struct job_id */
    GPtrArray *owners;               /* strings; for other things than jobs, their names */
    struct classad_expr *constraint; /* or NULL */
    GBytes *cursor;                  /* from the previous PAGE; NULL to begin */
    struct period period;            /* for QUERY_USAGE alone */
};

enum query_subject {
    QUERY_JOBS,         /* by id */
    QUERY_HISTORY,      /* latest first */
    QUERY_SLOTS,        /* by name, dynamic slots after their parent */
    QUERY_GROUPS,       /* each before its shapes and subgroups */
    QUERY_SUBMITTERS,   /* by name */
    QUERY_PARENT_SLOTS, /* as slots, without the dynamic ones */

    /* The catalogue's: docs/catalogue.md has their ads. Each gives all that there are, by name,
     * or else an ad for each name in `owners`, in that order, with Known false if it is not. Every
     * page's request carries all the names, so ask for a few thousand at a time at most. */
    QUERY_FILES,
    QUERY_DATASETS,
    QUERY_PLACES,        /* of machines */
    QUERY_DATASET_FILES, /* the files of the one dataset that is named, by name */

    QUERY_LOCALITY, /* an ad for each hour, the latest first */

    /* docs/why.md has their ads. */
    QUERY_WHY_JOBS,
    QUERY_WHY_MACHINE, /* the one that is named */
    QUERY_WHY_RANK,    /* of the first job that is selected */

    QUERY_USAGE, /* an ad for each submitter that used cores in the selected period, by name */
    QUERY_SUBJECT_COUNT,
};

static inline bool is_why_subject(enum query_subject subject)
{
    return subject >= QUERY_WHY_JOBS && subject <= QUERY_WHY_RANK;
}

struct query_message {
    enum query_subject subject;
    struct selection selection;
    GPtrArray *attributes; /* names to send, with all that they refer to; empty for all */
};

enum job_action {
    ACTION_REMOVE,
    ACTION_HOLD,
    ACTION_RELEASE,
    ACTION_EDIT,
    ACTION_SHIFT_PRIORITY,
    ACTION_ABANDON, /* a job that is being removed leaves without waiting for its machine */
    JOB_ACTION_COUNT,
};

/* Its PAGE has an ad for each selected job: ClusterId, ProcId, and a string Refusal if the job
 * was left alone, such as "is not held". An edit may have the site's Warnings, as lines. */
struct act_message {
    enum job_action action;
    struct selection selection;
    char *reason;            /* or NULL */
    struct classad *changes; /* for an edit, else NULL; `undefined` removes an attribute */
    int32_t priority_step;   /* what a shift adds to JobPrio */
};

enum adjustment {
    ADJUST_QUOTA,    /* a group's, to `value` in slot weight */
    ADJUST_FRACTION, /* the same, as a fraction of its parent's */
    ADJUST_SURPLUS,  /* it accepts surplus unless `value` is 0 */
    ADJUST_RESTORE_QUOTA,
    ADJUST_RESTORE_SURPLUS,
    ADJUST_RESTORE_BOTH,
    ADJUST_DEMAND, /* work of weight `value` is still to be submitted, for `duration_ms` */

    ADJUST_PRIORITY, /* the real one, to `value`. From here on they concern a submitter */
    ADJUST_FACTOR,
    ADJUST_RESET_USAGE,
    ADJUST_DELETE,
    ADJUSTMENT_COUNT,
};

#define ADJUST_VALUE_LIMIT 1e15

struct adjust_message {
    enum adjustment what;
    char *name;   /* of the group or submitter */
    double value; /* from 0 to the limit */
    int64_t duration_ms;
};

enum drain_schedule {
    DRAIN_CANCEL,
    DRAIN_GRACEFUL,
    DRAIN_QUICK,
    DRAIN_FAST,
    DRAIN_SCHEDULE_COUNT,
};

/* For the machines that have a selected slot. Its PAGE has an ad for each: Machine, and a string
 * Refusal if it was left alone, such as "is already draining". */
struct drain_message {
    enum drain_schedule schedule;
    struct selection selection;
    int64_t deadline_ms; /* by when it must be empty, or NEVER */
    struct classad_expr
        *start; /* which jobs may run meanwhile, to be evicted at the end; or NULL */
    char *reason;
    bool resume; /* once it is empty, it takes jobs again */
    bool lapses; /* it is not stored, and ends with the sender's connection */
};

enum {
    DATA_BATCH_LIMIT = 4000,    /* files in one HARVEST or IMPORT, and names in one UNLIST */
    DATA_SITING_LIMIT = 100000, /* in one import */
};

struct harvested_file {
    char *name; /* not empty, and as the path within the limits of data_file.h */
    char *path; /* NULL if the file has vanished */
    int64_t bytes;
};

/* News of the files on the sender's machine, which is the Machine of its slots. Send the next only
 * when DONE says that this one is durable; that may take as long as an import does.
 *
 * A `complete` one says that `files` are all that the machine has with names from `from` up to, but
 * not including, `before`, as strcmp() orders them. Others that were harvested there earlier go. So
 * on each new connection a startd sends all its files in order, in complete pieces whose ranges
 * meet, the first from "" and the last before "". From then on it need send only changes. */
struct harvest_message {
    GArray *files; /* struct harvested_file, in any order; of two with one name, the later counts */
    bool complete;
    char *from;   /* NULL or empty for no bound */
    char *before; /* the same */
};

/* Part of an import. Nothing shows before the `last`; a FAILURE, or the connection's end, drops it
 * all. The PAGE has one ad, with the numbers of files Added, Changed and Removed. */
struct import_message {
    GPtrArray *files; /* each once in the import; quickest by name. No replica has a source yet */
    char *source;
    bool last;
    bool replaces;   /* in the last: all else that the source has said goes */
    GArray *sitings; /* in the last */
};

/* Removes the named files, or else those of the dataset; with a machine, only their replicas there.
 * A machine alone stands for all its replicas. Its PAGE is as an import's. */
struct unlist_message {
    GPtrArray *names;
    char *dataset; /* or empty */
    char *machine; /* or empty */
};

/*     tool         negotiator          startd, croft-defrag
 *                                 <-   ENROL, on every connection
 *       ASK   ->     CHECK        ->   reads its configuration
 *                                 <-   VERDICT
 *                    ADOPT        ->   if nobody found fault; the connection ends
 *                                 <-   ENROL, once it is back at work
 *             <-     PAGE, with the Name of each; or FAILURE */
enum reconfig_step {
    RECONFIG_ASK,
    RECONFIG_ENROL,
    RECONFIG_CHECK,
    RECONFIG_VERDICT,
    RECONFIG_ADOPT,
    RECONFIG_STEP_COUNT,
};

enum {
    RECONFIG_PATIENCE_MS = 30000 /* unless the administrator says otherwise */
};

struct reconfig_message {
    enum reconfig_step step;
    char *text;          /* ENROL: the daemon's title. VERDICT: the fault, if any. Else empty */
    int32_t pid;         /* ENROL */
    int64_t patience_ms; /* ASK: for each thing that has to be waited for */
};

/* A job's files and its output travel over connections of their own, which the negotiator joins.
 *
 *     caller                 negotiator            callee
 *       ASK, on a new one ->    RING            ->   on its lasting connection
 *                         <-    RINGING or QUEUED
 *                                               <-   ANSWER, on a new one
 *                         <-    GO              ->
 *
 * From then on the frames are those of transfer/transfer.proto. For files the caller is a machine
 * and the callee the job's agent. For a tail they are a tool and the job's machine. */
enum call_step {
    CALL_ASK,
    CALL_RING,
    CALL_ANSWER,
    CALL_CONFIRM, /* from an agent: is it still the job's present attempt? GO or REFUSED */
    CALL_RINGING,
    CALL_QUEUED, /* the same, but the callee is at work on other calls */
    CALL_GO,
    CALL_BUSY, /* call again */
    CALL_AWAY, /* the same, but the callee is not there */
    CALL_REFUSED,
    CALL_STEP_COUNT,
};

enum call_topic {
    CALL_INPUT,
    CALL_OUTPUT,
    CALL_INTERMEDIATE, /* what an evicted job leaves for its next run */
    CALL_TAIL,
    CALL_SUMMONS, /* from one node of a job to another: see startd/porter/summons.h */
    CALL_TOPIC_COUNT,
};

struct call_message {
    enum call_step step;
    enum call_topic topic;
    struct claim_id id;
    uint64_t ticket;       /* RING, ANSWER: the call. GO: the connection at its other end, or 0 */
    char *text;            /* from the negotiator, a reason. NULL is sent as empty */
    int32_t node;          /* of the job: that which is summoned, or else that which calls */
    struct classad *cargo; /* RING, for files: from cargo_describe(). Else NULL */
};

static inline bool call_is_for_machine(const struct call_message *call)
{
    return call->topic == CALL_TAIL || call->topic == CALL_SUMMONS;
}

/* Asks for the token of the worker `name`, a dot, and the sender's name, or gives it back. The
 * PAGE's one ad has the worker's whole Name, and the Token if there is one. */
struct loan_message {
    char *name;
    int64_t duration_ms; /* for which it is good; 0 gives it back */
};

/* A bounded piece of an answer, perhaps empty. Ask again with `cursor` until that is NULL. */
struct page_message {
    GPtrArray *ads;
    GBytes *cursor;
};

/* The sender's next job events, oldest first: see queue/event.h. With none, ask again. */
struct events_message {
    GPtrArray *ads;
};

struct message {
    enum message_kind kind;
    union {
        char *failure;
        char *warnings; /* DONE: lines for the user, or NULL */
        struct machine_message machine;
        struct classad *slot; /* replaces the ad of that Name */
        struct claim_message claim;
        struct started_message started;
        struct claim_id stop;
        struct evict_message evict;
        struct ended_message ended;
        struct claim_id forget;
        int32_t cluster;
        struct jobs_message jobs;
        struct query_message query;
        struct act_message act;
        struct page_message page;
        struct adjust_message adjust;
        struct drain_message drain;
        GArray *holds; /* struct hold_order: all that the sender wants */
        struct needs needs;
        struct {                     /* WANT_EVENTS */
            int64_t written_through; /* those up to this number may be dropped */
            char *agent_host;        /* the SubmitHost of its jobs; NULL for those with none */
        };
        struct call_message call;
        struct events_message events;
        struct harvest_message harvest;
        struct import_message import;
        struct unlist_message unlist;
        struct task_message task;
        struct ranges_message ranges;
        struct reconfig_message reconfig;
        struct loan_message loan;
    };
};

void message_clear(struct message *message);

#define AUTO_MESSAGE __attribute__((cleanup(message_clear))) struct message

/* With empty arrays that free their contents. */
struct selection selection_create(void);

/* An empty array of struct harvested_file that frees their names and paths. */
GArray *harvested_file_array_create(void);
