/* atlas.h: where the pool's machines are, by their slots' Machine, Rack and RackGroup. */
#pragma once

#include "common/locality.h"
#include "negotiator/core/farm.h"

/* Literals, which are interned: equal names are equal pointers. NULL for one that is not known. */
struct place {
    struct classad_expr *name[PLACE_COUNT];
};

/* A copy with references of its own, and the end of those. */
struct place place_retain(const struct place *place);
void place_release(void *place);

/* The nearest level at which the two are one. */
enum locality place_distance(const struct place *a, const struct place *b);

struct atlas;

struct atlas *atlas_create(struct farm *farm);
void atlas_destroy(struct atlas *atlas);

/* Rises when a machine comes, goes or moves, but not when it only renews its ad. */
uint64_t atlas_version(struct atlas *atlas);

/* What the next two give lasts until the farm changes. */
const struct place *atlas_of_slot(struct atlas *atlas, const struct slot *slot);

/* By a name in lower case, with or without its domain. NULL unless it is one machine in the pool.
 */
const struct place *atlas_of_host(struct atlas *atlas, const char *name);
