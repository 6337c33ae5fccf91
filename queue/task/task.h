/* task.h: what is stored of a task: its parameters, its job template, its ledger, and how far it
 * has come.
 *
 *     arriving -> scouting -> running -> finishing -> done, finished or failed
 *                    |                                any of these -> aborted
 *                    v
 *                  broken                             once it has ended -> leaving */
#pragma once

#include "queue/records.h"
#include "queue/task/ledger.h"
#include "queue/task/spec.h"

enum task_state {
    TASK_ARRIVING, /* nobody sees it, nor one that is leaving */
    TASK_SCOUTING,
    TASK_RUNNING,
    TASK_FINISHING, /* it cuts no more */
    TASK_DONE,      /* with all its input; from here on, it has ended */
    TASK_FINISHED,  /* with some */
    TASK_FAILED,    /* with none */
    TASK_BROKEN,    /* its scouts failed, or its input cannot be split */
    TASK_ABORTED,
    TASK_LEAVING,
    TASK_STATE_COUNT,
};

enum task_halt {
    HALT_NONE,
    HALT_PAUSED,
    HALT_EXHAUSTED, /* by a fault that its owner must look at */
};

enum intake_stage {
    INTAKE_SECONDARIES,
    INTAKE_MAIN,
    INTAKE_SORTING,
    INTAKE_OVER,
};

/* Every number has a row in task.c, which gives its name in the store and in listings. */
struct task_progress {
    int64_t state; /* an enum task_state */
    int64_t halt;  /* an enum task_halt */
    int64_t priority;
    int64_t submitted_s, ended_s;
    int64_t is_retrying; /* failed units are still being made ready */
    int64_t is_hasty;    /* it finishes without waiting for running jobs */
    int64_t is_closed;   /* the closing job has done all that there is for now */

    int64_t stage; /* an enum intake_stage */
    int64_t parent;
    int64_t has_stale_input; /* the parent has remade an output that this task had read */
    int64_t listed; /* of the main input, before any sorting; or the parent's next output */
    int64_t files, events, units, bytes;
    int64_t counts_events, has_replicas;
    int64_t uncounted_files; /* whose events nobody has counted */
    int64_t last_block, block_start;
    int64_t secondary, secondary_files[SECONDARY_LIMIT];

    int64_t done_units, done_events;
    int64_t serial; /* the last that a job was given */
    int64_t failed_jobs, fruitless_jobs;
    int64_t scouts_cut, scouts_good;
    int64_t cursor; /* where the next scout or slice begins */

    /* Of the jobs that have succeeded. */
    int64_t measured_events, measured_core_ms, measured_output_bytes;
    int64_t peak_mib, event_scratch_bytes;

    /* The pace since it last began to run. */
    int64_t pace_since_s, pace_from_units;

    int64_t pieces, piece_bytes, piece_events; /* that no merge job holds */
    int64_t next_output, output_files, output_bytes;
    int64_t published, registered; /* the outputs before these numbers */
    int64_t next_name;             /* on the shelves of names */

    char *reason;    /* why it has stopped, or NULL */
    char *complaint; /* of the last job that failed, or NULL */
    char *next_file; /* of the dataset that is being read, or NULL */
};

struct task_record {
    int64_t id;
    struct classad *parameters;
    struct classad *job; /* with the true Owner */
    struct task_spec *spec;
    struct task_progress progress;
    struct ledger ledger;
};

/* Keeps references to both ads. On failure there is nothing to finish. */
bool task_record_init(struct task_record *record, struct overlay *overlay, int64_t id,
                      const struct classad *parameters, const struct classad *job,
                      struct error *err);
void task_record_finish(struct task_record *record);

const char *task_owner(const struct task_record *record);

static inline bool task_has_ended(const struct task_record *record)
{
    return record->progress.state >= TASK_DONE;
}

/* The first writes what never changes, and the second all else. */
void task_record_save_definition(const struct records *records, const struct task_record *record);
void task_record_save(const struct records *records, const struct task_record *record);
void task_record_delete(const struct records *records, int64_t id);

/* Hands each stored task to `take`, which becomes its owner. */
bool task_records_load(const struct records *records, struct overlay *overlay,
                       void (*take)(void *arg, struct task_record *record), void *arg,
                       struct error *err);

/* The caller's ad of the progress and the ledger's totals. */
struct classad *task_record_describe(const struct task_record *record);
