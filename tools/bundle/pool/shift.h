/* shift.h: one allocation's work on the queue of a bundle, from raising its pool to the report.
 *
 * The pool's negotiator and startds do all the matching, and evict jobs in time for the deadline.
 * This only feeds them, and sees when there is nothing left to do. */
#pragma once

#include "tools/bundle/pool/plan.h"
#include "tools/bundle/report.h"
#include "tools/command.h"

/* Fills in the report, which has the deadline to begin with. False if it could not begin, could not
 * go on, or refused one of the plan's files; in the first case the report has no ending. */
bool shift_work(struct bundle_plan *plan, struct report *report, struct error *err);
