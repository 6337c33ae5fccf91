/* dump.h: loading what condor_status, condor_q and condor_userprio printed into a negotiator. */
#pragma once

#include "negotiator/core/negotiator.h"

struct dump;

enum dump_extent {
    DUMP_FREE_ROOM, /* and idle jobs: all that a cycle can use */
    DUMP_WHOLE,     /* slots that are taken or drained too, at their full size, and every job */
};

struct dump *dump_create(struct negotiator *negotiator, const struct negotiator_setup *setup,
                         enum dump_extent extent, int64_t now_ms);
void dump_destroy(struct dump *dump);
DEFINE_OWNED(dump, dump_destroy)

/* Each passes over ads of other types. Call each at most once. */
bool dump_read_machines(struct dump *dump, const char *path, struct error *err);
bool dump_read_jobs(struct dump *dump, const char *path, struct error *err);
bool dump_read_priorities(struct dump *dump, const char *path, struct error *err);

/* The slot to which the negotiator sent a letter. */
const struct classad *dump_slot(const struct dump *dump, peer_id peer);

struct dump_counts {
    size_t free_slots;
    size_t claimed_slots;
    size_t idle_jobs;
    size_t priorities;
    int64_t taken_s; /* the latest time that a slot gives as the present; or 0 */
};
struct dump_counts dump_counts(const struct dump *dump);
