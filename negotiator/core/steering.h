/* steering.h: the rank by which a job is placed, and how near to its data that took it.
 *
 * While a job with data files waits, its ad has a SteeredRank: its own Rank, plus terms for where
 * the files are now (inputs.h). All matching goes by job_rank(), so such a job is placed like any
 * whose submitter wrote those terms. */
#pragma once

#include "negotiator/core/atlas.h"

struct steering {
    const struct catalogue *catalogue; /* or NULL */
    struct atlas *atlas;
    bool is_on;     /* NEGOTIATOR_STEERING */
    bool is_in_use; /* some job's rank may depend on the catalogue */
};

/* NULL if the job has none. */
const struct classad_expr *job_rank(const struct classad *job);

/* Brings the job's rank up to date, and returns how many files it looked up for that. */
int steering_rank(struct steering *steering, struct classad *job);

/* What the job achieves in that slot: by its files, or else by what its Rank makes of the slot's
 * Machine, Rack and RackGroup. False if it has neither. */
bool steering_reach(const struct steering *steering, const struct classad *job,
                    const struct slot *slot, int64_t now_ms, struct reach *reach);

/* The same for a job that starts there, and writes it into its ad. */
bool steering_arrive(const struct steering *steering, struct classad *job, const struct slot *slot,
                     int64_t now_ms, struct reach *reach);
