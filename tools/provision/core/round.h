/* round.h: the provisioner's core, which says what workers to ask for and which to let go.
 *
 * In each round the shell fills in what the providers report, and the orders, and brings a view of
 * the pool. The core brings the books up to date, and leaves in them what is to be done:
 *
 *     a worker that is    is to be
 *     among `asked`       submitted, once the books are on disk; then call round_submitted()
 *     LEAVING             cancelled, if its resource has reported
 *     GONE                cleared away, and then removed from the books
 *
 * So whatever a crash or a failure leaves undone is still there in the next round. */
#pragma once

#include "tools/provision/core/books.h"
#include "tools/provision/core/demand.h"

enum {
    /* Of a worker's lifetime, no job can count on this much: it goes on starting and ending. */
    WORKER_OVERHEAD_MS = 300 * MS_PER_S
};

struct view {
    const GPtrArray *slots; /* of every provisioner's workers, by machine; no dynamic ones */
    struct demand *demand;  /* which the round uses up */
    const struct resource_kinds *kinds;
    int64_t now_ms;
    const struct notes *notes;
    int64_t run_nodes; /* PARALLEL_BLOCK_SIZE */
};

/* Returns the new workers, in an array that the caller frees. */
GPtrArray *round_decide(struct books *books, const struct view *view);

/* `failure` is NULL if the provider has taken it. */
void round_submitted(struct worker *worker, const char *failure, int64_t now_ms);

/* In place of a round, when the pool cannot be seen. No worker is blamed for that time. */
void round_skip(struct books *books);
