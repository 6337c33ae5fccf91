/* payloads.h: the simulated payloads of tasks' jobs, which talk to their machines' depots as a
 * pilot would.
 *
 * An event takes one core the task's cpuTime, and gives its outDiskCount. A worker has a process
 * for each core, and they all ask and report together. Nothing fails. */
#pragma once

#include "startd/ranges/depot.h"
#include "tools/simulator/simulation.h"

struct payload;

/* NULL for a job of no task. */
struct payload *payload_create(const struct simulation_setup *setup,
                               const struct claim_message *claim, int64_t now_ms);
void payload_destroy(struct payload *payload);

/* When payload_work() is due, on a whole second; NEVER while it waits for its depot. */
int64_t payload_due_ms(const struct payload *payload);

/* False if it has come to its end. */
bool payload_work(struct payload *payload, struct depot *depot, int64_t now_ms);

/* May take the answer's ranges. */
void payload_hear(struct payload *payload, struct ranges_message *answer, int64_t now_ms);
