/* defragger.h: a simulated croft-defrag: its core, and what defrag/shell/ does around it. */
#pragma once

#include "tools/simulator/faults/uplink.h"

struct defragger;

/* It is not running yet. */
struct defragger *defragger_create(struct seat seat);
void defragger_destroy(struct defragger *defragger);

/* Does nothing if it is running. */
void defragger_start(struct defragger *defragger);
void defragger_kill(struct defragger *defragger);
