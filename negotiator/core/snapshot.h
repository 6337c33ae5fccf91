/* snapshot.h: giving a negotiator without a store the state of some other pool, and reading what it
 * made of it. Free slots arrive as from any startd; these are the things that have no message. */
#pragma once

#include "classad/table.h"
#include "negotiator/core/negotiator.h"

/* An idle job with its own owner and QDate. `id` must be new; the ad becomes the queue's to change.
 */
void snapshot_add_job(struct negotiator *negotiator, struct job_id id, struct classad *ad);

/* A slot in use, which counts towards the pool's size, its user, and its concurrency limits. */
bool snapshot_add_claimed_slot(struct negotiator *negotiator, struct classad *ad, int64_t now_ms,
                               struct error *err);

/* For a machine of one slot that has arrived as it would be if empty: all but `left` is in use, by
 * slots that count towards the pool's size themselves. `left` is NULL if it is taken whole. */
void snapshot_occupy(struct negotiator *negotiator, const char *machine,
                     const struct resources *left, int64_t now_ms);

/* For the same. What is left of it is no part of the pool. */
void snapshot_drain(struct negotiator *negotiator, const char *machine, const char *reason,
                    int64_t now_ms);

/* `factor` is 0 to keep the configured one. */
void snapshot_set_priority(struct negotiator *negotiator, const char *name,
                           double effective_priority, double factor, int64_t now_ms);

/* Once all is added: quotas that follow demand take it to have always been what it is now. */
void snapshot_assume_steady(struct negotiator *negotiator, int64_t now_ms);

struct group_report {
    const char *name; /* "<none>" for the root, and "group/shape" for a shape */
    int parent;       /* an index; -1 for the root */
    bool accept_surplus;
    double subtree_quota;
    double quota;
    double allocation;
    double usage;
    int64_t matches;
    int64_t idle_jobs;
};

/* An array of the above, parents before their children, as things stand once the work is done. */
GArray *snapshot_groups(struct negotiator *negotiator);

struct classad_table_statistics snapshot_statistics(const struct negotiator *negotiator);
