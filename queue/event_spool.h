/* event_spool.h: each agent's events (see event.h), stored with the change that they report. */
#pragma once

#include "queue/event.h"
#include "queue/queue.h"

/* A user has an agent on each submit host. `host` may be NULL. The caller frees the result. */
char *agent_address(const char *owner, const char *host);
char *job_agent_address(const struct job *job);

/* An ad with what every event has but its number. NULL if the job keeps no log. */
struct classad *event_create(const struct queue *queue, const struct job *job, enum event_type type,
                             int64_t at_ms);

/* Numbers and stores it. */
void event_spool_add(struct queue *queue, const struct job *job, struct classad *event);

/* Drops the agent's events up to `written_through`, and adds some of the next committed ones to
 * `events`. */
bool event_spool_take(struct queue *queue, const char *address, int64_t written_through,
                      GPtrArray *events, struct error *err);

/* Drops one that no agent has confirmed. */
void event_spool_drop(struct queue *queue, const char *agent, int64_t number);

/* Whether this run of the queue has added a later one, committed or not. */
bool event_spool_has_news(const struct queue *queue, const char *address, int64_t written_through);
