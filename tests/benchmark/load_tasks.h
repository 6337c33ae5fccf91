/* load_tasks.h: croft-load's side of tasks: a real depot for each machine, and payloads that take
 * no time. A worker has a process for each core, and every result has one output. */
#pragma once

#include "common/net/link.h"
#include "startd/core/startd.h"

struct bay;

struct bay *bay_create(struct event_base *base, struct startd *startd, const struct wire *wire,
                       struct link *const *link, void (*after_ending)(void *arg), void *arg);
void bay_destroy(struct bay *bay);

/* False for a job of no task. */
bool bay_run(struct bay *bay, const struct claim_message *claim);

/* For each message from the negotiator, and each that is about to go there. */
void bay_hear(struct bay *bay, struct message *message);
void bay_precede(struct bay *bay, const struct message *message);

/* Ends the job, if it is a task's. */
bool bay_stop(struct bay *bay, struct claim_id id);
