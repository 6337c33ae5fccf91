/* workload.h: a source of jobs, for the simulator and for `croft feed`.
 *
 * A workload is pulled in time order. Given the same seed, and told of the same starts, it gives
 * the same jobs; and a queue's nth job is the same whatever becomes of the other queues. */
#pragma once

#include "classad/ad.h"
#include "common/error.h"
#include "common/instant.h"
#include "common/job.h"
#include "common/locality.h"

struct arrival {
    struct job_id id; /* as the trace shows it */
    int queue;        /* an index into the workload's `queue_names`; -1 if it has none */
    /* An idle job with Owner, QDate, Requirements and its requests, and nothing that tells how it
     * will turn out. It is the caller's, who may change it; its base is shared. */
    struct classad *ad;
    int64_t run_ms;       /* whole seconds, and at least one */
    int64_t real_wait_ms; /* how long it waited in the real pool; -1 if that is not known */

    /* By enum locality, how many times as long it runs with all its data that far away; NULL if
     * that makes no difference. It lasts as long as the workload. */
    const double *slowdown;
};

/* Records of a file that give no job, such as {"never ran", 12}. The reason is a constant. */
struct skipped {
    const char *reason;
    int64_t count;
};

struct workload {
    const struct workload_methods *methods;
    int64_t start_ms;       /* where the clock begins: a whole second */
    bool bottomless;        /* it replaces each job that starts, and so has no end of its own */
    int64_t job_count;      /* in all; 0 if that is not known */
    GPtrArray *queue_names; /* a feeder's rows; otherwise empty */
    GPtrArray *datasets;    /* struct dataset: files that it invents, for the caller to place */
    GArray *skipped;        /* struct skipped; complete once the last job has been taken */
};

struct workload_methods {
    /* When the next job arrives: a whole second, perhaps in the past, or NEVER for now. */
    int64_t (*next_ms)(const struct workload *workload);

    /* For `now_ms` at or after that. Fails on a fault in a file that is read as the run goes. */
    bool (*take)(struct workload *workload, int64_t now_ms, struct arrival *arrival,
                 struct error *err);

    /* A job of that queue has stopped waiting: it started, or else it fits no machine and was
     * dropped. A feeder closes a queue that gives nothing but such misfits. May be NULL. */
    void (*left_queue)(struct workload *workload, int queue, bool started, int64_t now_ms);

    void (*destroy)(struct workload *workload);
};

/* Each returns NULL on failure. */
struct workload *workload_from_feeder(struct classad_context *context, const char *path,
                                      uint32_t seed, int64_t start_ms, struct error *err);
struct workload *workload_from_history(struct classad_context *context, const char *path,
                                       struct error *err);
struct workload *workload_from_swf(struct classad_context *context, const char *path,
                                   struct error *err);

/* For a run of tasks alone. */
struct workload *workload_of_nothing(int64_t start_ms);

static inline void workload_destroy(struct workload *workload)
{
    if (workload)
        workload->methods->destroy(workload);
}
DEFINE_OWNED(workload, workload_destroy)
