/* metaq.h: working through a METAQ tree until nothing more can run, time is up, or a signal comes.
 */
#pragma once

#include "tools/bundle/metaq/variables.h"

/* Fills in the report, which has the allocation's own deadline to begin with. False if it could not
 * begin or go on; only in the second case has the report an ending. */
bool metaq_work(const struct variables *variables, struct report *report, struct error *err);
