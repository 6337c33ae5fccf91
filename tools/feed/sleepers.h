/* sleepers.h: one feeder's jobs in a live pool.
 *
 * The jobs carry a mark that no other run shares. The pool is asked for them by that mark, so
 * nothing need be remembered about a submission whose answer was lost. */
#pragma once

#include "tools/pool/session.h"
#include "tools/simulator/workload.h"

struct sleepers {
    struct session *session;
    const char *mark; /* the jobs' FeederRun: letters, digits and dashes */
};

/* Makes the arrival's ad that of a real job which sleeps for `sleep_ms`. */
void sleepers_dress(const struct arrival *arrival, const char *queue_name, int64_t sleep_ms);

/* Queues such ads as one cluster. After a failure the pool has either all of them or none. */
bool sleepers_submit(const struct sleepers *sleepers, const GPtrArray *ads, struct error *err);

/* Adds to `counts`, an int64_t for each of the workload's queues, the jobs that wait there. */
bool sleepers_count_waiting(const struct sleepers *sleepers, GArray *counts, struct error *err);

/* Adds to `*removed` as it goes, and so may be tried again after a failure. */
bool sleepers_remove_idle(const struct sleepers *sleepers, int64_t *removed, struct error *err);

/* The constraint that selects the jobs which that removes. The caller frees it. */
char *sleepers_idle_constraint(const struct sleepers *sleepers);
