/* lineup.h: where a job should run that has several nodes, or several shapes.
 *
 * It gets the first of its shapes for which one block has the room now. Of such blocks it takes one
 * with a slot that it ranks highest, and then the one with the least room to spare, which keeps
 * large gaps for large jobs. Inside the block, placement.h chooses node by node. */
#pragma once

#include "negotiator/core/placement.h"

struct lineup {
    int shape; /* as in alternatives.h */
    const struct job_class *class;
    GArray *nodes; /* struct placement, all with the same portion and weight */
};

/* `held` are the slots whose holds are for this job, or NULL. `lineup->nodes` is the caller's. */
enum placement_outcome lineup_find(struct farm *farm, const struct placement_request *request,
                                   const struct classad_rows *held, struct lineup *lineup);
