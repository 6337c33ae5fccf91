/* edit.h: changing the attributes of a job in the queue, on the terms of a submission. */
#pragma once

#include "queue/screening.h"
#include "queue/submission.h"

struct edit {
    struct queue *queue;
    const struct classad *changes;     /* one that is `undefined` removes the attribute */
    const struct classad *sample_slot; /* to try expressions with; or NULL */
    struct screening *screening;
    submission_check *check_account; /* NULL for an administrator */
    const void *check_arg;
    int64_t now_ms;
};

/* The job's ad as it would be, for queue_replace_ad(); the caller's. NULL if that is refused. */
struct classad *edit_try(const struct edit *edit, const struct job *job, struct error *err);
