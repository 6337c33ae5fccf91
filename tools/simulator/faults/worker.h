/* worker.h: a simulated croft-startd: its core, and what startd/shell/ does around it. */
#pragma once

#include "tools/simulator/faults/keeper.h"
#include "tools/simulator/faults/uplink.h"

struct worker;

/* It is not running yet. */
struct worker *worker_create(struct seat seat, int machine, struct keeper *keeper);
void worker_destroy(struct worker *worker);

/* Does nothing if it is running. */
void worker_start(struct worker *worker);
void worker_kill(struct worker *worker, enum parting parting);
