/* placement.h: where a job should run.
 *
 * Among the slots where it fits and both Requirements hold: the highest pre-job rank, then the
 * job's Rank, then one where it strands no core (pairing.h), then the post-job rank, then the slot
 * that came first. */
#pragma once

#include "negotiator/core/classes.h"

/* As are open on a full farm. Up to here, looking at each slot's numbers beats asking for columns.
 */
enum {
    FEW_SLOTS = 64
};

struct placement {
    struct slot *slot;
    struct resources portion;
    double weight;
    bool strands;
    bool borrowed; /* the room is kept for a hold or a drain */
};

struct placement_request {
    const struct classad *job;
    struct job_class *class;
    struct classes *classes;
    const struct classad_rows *rows; /* slots to choose from */
    bool may_take_kept;              /* it has leave to use what those keep back */
    double thin_mib;                 /* for pairing */
    double allowance;                /* the most weight that it may take */
    int64_t now_ms;
};

enum placement_outcome {
    PLACED,
    PLACE_NOWHERE,
    PLACE_TOO_COSTLY, /* somewhere, but not within the allowance */
    PLACE_UNDECIDED,  /* the matcher's: the turn is to be taken again */
};

enum placement_outcome place_job(struct farm *farm, const struct placement_request *request,
                                 struct placement *placement);
