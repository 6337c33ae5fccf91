/* retention.h: what the store lets go of: the oldest history, and events that no agent fetches.
 *
 * Each call does a bounded share. What it deletes stays visible until it is committed. */
#pragma once

#include "queue/queue.h"

/* Deletes some of the oldest of the history's `entries`, if their `bytes` are past the limit. Call
 * again once that is committed. */
bool retention_trim_history(struct queue *queue, const struct storage_settings *settings,
                            int64_t entries, int64_t bytes, struct error *err);

/* Where a pass over all agents' events has got to. All zero before one, and after it. */
struct event_sweep {
    struct key next;
    int64_t dropped; /* of the agent in hand */
};

/* Drops the events that are too old, and warns of them and of agents that are far behind. */
bool retention_sweep_events(struct queue *queue, const struct storage_settings *settings,
                            struct event_sweep *sweep, const struct notes *notes, int64_t now_ms,
                            struct error *err);
