/* choice.h: Rank in the other direction: when room is scarce, which job gets a slot.
 *
 * A turn has found a place for a submitter's first job. If there is not room for all of the job's
 * circle (circles.h), the place goes to the first of these that it will take:
 *
 *   1. a job whose patience has run out;
 *   2. one whose patience is running out and that ranks the slot above its worst, provided that the
 *      slot's best job is not yet due;
 *   3. the job that ranks the slot highest, and of those the oldest. */
#pragma once

#include "negotiator/core/gangs/lineup.h"
#include "negotiator/core/lingering.h"

struct match {
    struct job *job;
    struct placement placement;  /* of its first node */
    const struct lineup *lineup; /* NULL unless its class is a gang's */
};

struct choice {
    struct farm *farm;
    const struct concurrency *concurrency;
    struct lingering *lingering;      /* NULL if no job may turn the place down */
    struct placement_request request; /* that found the place */
    bool within_lane;                 /* the place is owed to the first job's lane */
    int *budget;                      /* counted down for each job that is surveyed */
};

/* May give the match to another job. False if the budget ran out first: ask again. */
bool choice_reconsider(const struct choice *choice, struct match *match);
