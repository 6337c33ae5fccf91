/* counter.h: where a payload asks for ranges and reports on them, a line at a time.
 *
 *     ready                   ->  range ID FIRST LAST FILE, or stop
 *     done ID [OUTPUT]
 *     failed ID [REASON]
 *
 * The payload inherits one connection, and may make more to a socket in the scratch directory. */
#pragma once

#include "startd/pilot/uplink.h"

enum {
    COUNTER_FD = 3
};

struct counter;

/* Adds its variables to the environment. `*inherited` becomes the caller's, for the payload to have
 * as COUNTER_FD. NULL on failure. */
struct counter *counter_create(struct event_base *base, const struct order *order,
                               struct uplink *uplink, char ***environment, int *inherited,
                               struct error *err);
void counter_destroy(struct counter *counter);
DEFINE_OWNED(counter, counter_destroy)

/* From now on the answer is `stop`. */
void counter_stop(struct counter *counter);

/* For when the payload has ended: stops, and takes what it wrote last. */
void counter_drain(struct counter *counter);

/* The first line that made no sense, as a complaint; or NULL. */
const char *counter_complaint(const struct counter *counter);
