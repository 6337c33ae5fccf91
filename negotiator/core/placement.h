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

/* The steps of that, for a job that needs several slots. They leave `request->rows` aside. */

/* Keeps the slots that would take it now, whatever its allowance. */
void placement_keep_willing(struct farm *farm, const struct placement_request *request,
                            struct classad_rows *rows);

/* Keeps the best by the pre-job rank and the job's own. */
void placement_keep_preferred(struct farm *farm, const struct placement_request *request,
                              struct classad_rows *rows);

/* CLASSAD_NO_ROW if there is no candidate. */
size_t placement_best_row(struct farm *farm, const struct placement_request *request,
                          const struct classad_rows *candidates);

/* Whether the job fits there. Its Requirements are not looked at. */
enum placement_outcome placement_try(struct farm *farm, const struct placement_request *request,
                                     size_t row, struct placement *placement);

/* Adds the slots that would lend the class what a hold or a drain keeps back. */
void placement_find_lenders(struct farm *farm, const struct job_class *class, int64_t now_ms,
                            struct classad_rows *lenders);

static inline bool placement_may_borrow(const struct farm *farm, const struct job_class *class)
{
    return (class_may_borrow(class) || farm_may_lend_to_any(farm)) && classad_rows_any(&farm->kept);
}
