/* blocks.h: the groups of well-connected machines, inside one of which a job's nodes must lie.
 *
 * Machines that agree in PARALLEL_BLOCK_ATTRIBUTE, or lack it, are put in the order of their names,
 * with node9 before node10, and cut into runs of PARALLEL_BLOCK_SIZE. */
#pragma once

#include "negotiator/core/farm.h"

struct blocks *blocks_create(void);
void blocks_destroy(struct blocks *blocks);

/* All of these are for advertised slots. Blocks and machines have small numbers, in that order,
 * which hold until a machine comes or goes. */

guint blocks_of_row(struct farm *farm, size_t row);
guint blocks_machine_of_row(struct farm *farm, size_t row);

/* A job has one slot of a machine. Keeps the first. */
void blocks_keep_one_per_machine(struct farm *farm, struct classad_rows *rows);

/* Of guint: how many of the rows each block has. */
GArray *blocks_census(struct farm *farm, const struct classad_rows *rows);

/* Keeps the rows of those blocks that have at least so many of them, and those of one block. */
void blocks_keep_ample(struct farm *farm, struct classad_rows *rows, int32_t nodes);
void blocks_keep_one(struct farm *farm, struct classad_rows *rows, guint block);

/* The most machines that any one block has among the rows. */
int32_t blocks_most_machines(struct farm *farm, const struct classad_rows *rows);
