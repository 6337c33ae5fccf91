/* block.h: the room on one worker, real or imagined, into which waiting jobs are packed on paper.
 *
 * Nothing is bound by that: it only tells how many jobs the worker will take off the queue. A job
 * goes to the first nodes where its shape fits and both Requirements hold. */
#pragma once

#include "tools/provision/core/demand.h"

struct block {
    const struct resource_kinds *kinds;
    int64_t now_ms;
    int64_t run_nodes; /* A job stays within one run of so many nodes; 0 for no limit. */
    GArray *berths;    /* one for each slot, by node */
    int64_t nodes;

    /* Of what it has taken. */
    int64_t jobs;
    int64_t nodes_used; /* up to the last that has a job */
    int64_t longest_ms;
};

struct block *block_create(const struct resource_kinds *kinds, int64_t run_nodes, int64_t now_ms);
void block_destroy(struct block *block);
DEFINE_OWNED(block, block_destroy)

/* What a slot in the pool has left. Its ad must outlive the block, as must the next function's. */
void block_add_slot(struct block *block, const struct classad *slot, bool is_on_new_node);

/* Adds `count` nodes that each have these slots, empty. */
void block_add_nodes(struct block *block, const GPtrArray *slots, int64_t count,
                     int64_t deadline_ms);

/* Takes as many of the need's jobs as it can, and lowers its count. */
void block_take(struct block *block, struct job_need *need);

/* Of a block of one node: the fewest such nodes on which a job of the need could run, or 0. */
int64_t block_nodes_for(const struct block *block, const struct job_need *need);
