/* job_events.h: the event for each turn in a job's life, spooled if the job keeps a log. */
#pragma once

#include "common/message.h"
#include "queue/event.h"
#include "queue/queue.h"

void job_log_submit(struct queue *queue, const struct job *job, int64_t at_ms);
void job_log_execute(struct queue *queue, const struct job *job,
                     const struct started_message *started);
void job_log_evicted(struct queue *queue, const struct job *job, const struct ended_message *ended,
                     int64_t run_s);
void job_log_terminated(struct queue *queue, const struct job *job,
                        const struct ended_message *ended, int64_t run_s);
/* For an exit that the job's policy does not let be its end. */
void job_log_requeued(struct queue *queue, const struct job *job, const struct ended_message *ended,
                      int64_t run_s, const char *reason);
void job_log_held(struct queue *queue, const struct job *job, int64_t at_ms);

/* An event that says nothing more. */
void job_log_plain(struct queue *queue, const struct job *job, enum event_type type, int64_t at_ms);

/* An event that has only a Reason: the job's attribute of that name. */
void job_log_reason(struct queue *queue, const struct job *job, enum event_type type,
                    const char *attribute, int64_t at_ms);
