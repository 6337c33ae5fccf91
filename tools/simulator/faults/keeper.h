/* keeper.h: a simulated croft-keeper, which does for a flock what startd/keeper/main.c does. */
#pragma once

#include "tools/simulator/faults/scene.h"

struct keeper;

/* It is not running yet. */
struct keeper *keeper_create(struct scene *scene, int machine);
void keeper_destroy(struct keeper *keeper);

/* Does nothing if it is running. */
void keeper_start(struct keeper *keeper);

/* Its jobs run on, unless it vanishes with its machine. */
void keeper_kill(struct keeper *keeper, enum parting parting);

/* The startd's end of a new connection, whose frames are memos; NULL if it is not running. */
struct end *keeper_dial(struct keeper *keeper);
