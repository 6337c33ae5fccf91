/* submission.h: jobs on their way into the queue, all of them or none.
 *
 * They are checked and encoded as they arrive, but kept aside until the commit. */
#pragma once

#include "queue/queue.h"

enum {
    JOB_LIMIT_BYTES = 2 << 20
};

struct submission;

/* The jobs' expressions are tried with `sample_slot`, which may be NULL and must outlive the
 * result. */
struct submission *submission_create(struct queue *queue, const char *owner,
                                     const struct classad *sample_slot);

/* Drops whatever was not committed. Accepts NULL. */
void submission_destroy(struct submission *submission);

/* May change the job, whose Owner is the true one. */
typedef bool submission_check(const void *arg, struct classad *job, struct error *err);

/* For an ordinary user: each job must pass `check`, and one that names another Owner is refused. */
void submission_restrict(struct submission *submission, submission_check *check, const void *arg);

/* Later jobs go to this new cluster. */
bool submission_new_cluster(struct submission *submission, int32_t *cluster, struct error *err);

/* `shared` comes with a cluster's first jobs. What is not the submitter's to say is
 * overwritten. After a failure it can only be destroyed. */
bool submission_add(struct submission *submission, int32_t cluster, struct classad *shared,
                    const GPtrArray *ads, int64_t now_ms, struct error *err);

/* The site's, as lines for the user, to be freed; or NULL. */
char *submission_warnings(const struct submission *submission);

/* About how much its commit would write, as it stands. */
int64_t submission_bytes(const struct submission *submission);

/* Queues the jobs, and returns them in an array that is the caller's. Only destroy it then. */
GPtrArray *submission_commit(struct submission *submission, int64_t now_ms);
