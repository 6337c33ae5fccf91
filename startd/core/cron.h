/* cron.h: when the STARTD_CRON jobs run, and which of their output counts.
 *
 * It is a core of its own beside the startd's, so a shell that makes none, as the simulator's,
 * pays nothing. A job is known by its index in the settings, and has at most one run at a time.
 * Output counts once its run has ended well; that of a WaitForExit job, as each ad is complete. */
#pragma once

#include "startd/core/startd.h"

enum {
    CRON_OUTPUT_LIMIT_BYTES = 64 << 10 /* of a job's output that waits, and of that which counts */
};

enum cron_order_kind {
    CRON_START, /* answered by cron_heard() for any output, and always by cron_ended() */
    CRON_KILL,  /* the run's whole process group */
};

struct cron_order {
    enum cron_order_kind kind;
    guint job;
};

struct cron;

/* `settings` must outlive the result. After a change of configuration, it takes the values of the
 * jobs that are still listed from `predecessor`, whose runs the shell kills. Else that is NULL. */
struct cron *cron_create(const struct startd_settings *settings, struct classad_context *context,
                         struct notes notes, struct cron *predecessor, int64_t now_ms);
void cron_destroy(struct cron *cron);
DEFINE_OWNED(cron, cron_destroy)

const struct cron_job_settings *cron_job(const struct cron *cron, guint job);

/* Of struct cron_order. Every step adds to it; the shell empties it. */
GArray *cron_outbox(struct cron *cron);

/* When cron_work() is next due. Any step may change it. */
int64_t cron_next_work_ms(const struct cron *cron);
void cron_work(struct cron *cron, int64_t now_ms);

/* Standard output, in pieces of any size. */
void cron_heard(struct cron *cron, guint job, const char *bytes, size_t length, int64_t now_ms);

/* `fault` is NULL if the run exited with status 0. */
void cron_ended(struct cron *cron, guint job, const char *fault, int64_t now_ms);

/* Gives the startd the values, if they have changed since the last call. */
void cron_publish(struct cron *cron, struct startd *startd, int64_t now_ms);
