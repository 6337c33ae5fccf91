/* lingering.h: jobs that would rather wait a while than start far from their data.
 *
 * A job's homes are the machines that it ranks highest. From the first time that it turns a slot
 * down, it holds out for a home, then for a home's rack, then for its rack group, each for as long
 * as it asked. Meanwhile it stands aloof, in a lane of its own kind, so that it holds up nobody and
 * costs nothing. It is listed under the places that it wants, and is called back when one of them
 * has room, or when it lowers its sights. */
#pragma once

#include "negotiator/core/waiting.h"

struct lingering;

struct lingering *lingering_create(struct farm *farm, struct atlas *atlas, struct classes *classes,
                                   struct waiting *waiting);
void lingering_destroy(struct lingering *lingering);

/* For a job in a lane. Most never ask to wait, and accept any slot. */
bool lingering_accepts(struct lingering *lingering, struct job *job, const struct slot *slot,
                       int64_t now_ms);

/* For a job that has just turned a slot down. Its lane may close. */
void lingering_stand_aloof(struct lingering *lingering, struct job *job, int64_t now_ms);

/* The farthest that the job would go now, and until when; LOCALITY_REMOTE unless it is aloof. */
enum locality lingering_sights(const struct lingering *lingering, const struct job *job,
                               int64_t now_ms, int64_t *until_ms);

/* Calls back each submitter's first few jobs that want each open slot, and that fit there. */
void lingering_call_back(struct lingering *lingering);

/* Each accepts any job. */
void lingering_rank_changed(struct lingering *lingering, struct job *job);
void lingering_forget(struct lingering *lingering, struct job *job);

int64_t lingering_due_ms(const struct lingering *lingering);

/* True if any job has lowered its sights. */
bool lingering_work(struct lingering *lingering, int64_t now_ms);
