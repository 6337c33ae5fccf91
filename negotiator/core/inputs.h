/* inputs.h: where one job's data files are, and what follows from that.
 *
 * Only copies on machines that are in the pool count. A file weighs its size, or a byte if it is
 * empty, and one that the catalogue lacks weighs nothing. */
#pragma once

#include "negotiator/core/atlas.h"

struct inputs;

/* NULL if the job names no files, or `catalogue` is NULL. The result borrows from the job and the
 * atlas: use it at once. */
struct inputs *inputs_find(const struct catalogue *catalogue, struct atlas *atlas,
                           const struct classad *job);
void inputs_destroy(struct inputs *inputs);
DEFINE_OWNED(inputs, inputs_destroy)

/* How many files were looked up. */
int inputs_count(const struct inputs *inputs);

/* Appends " + term" for the places that have some of the data. The terms add up to 3 times the
 * share that is on the slot's machine, 2 times that in its rack, and once that in its rack group:
 *
 *     + 3 * (TARGET.Machine =?= "a" || TARGET.Machine =?= "c") + 2 * (TARGET.Rack =?= "r1") */
void inputs_print_rank(const struct inputs *inputs, GString *out);

struct reach inputs_reach(const struct inputs *inputs, const struct place *from);

/* The value of LOCAL_DATA_FILES_ATTRIBUTE, as text. */
void inputs_print_local(const struct inputs *inputs, const struct place *from, GString *out);
