/* lane.h: waiting tasks of one size in their order, of which the first short enough is soon found.
 */
#pragma once

#include "tools/bundle/metaq/chooser.h"

struct lane {
    struct size size;
    bool is_timed; /* whether its tasks say how long they take */
    size_t count;
    size_t capacity; /* a power of two */
    struct candidate **candidates;
    int64_t *shortest_ms; /* a binary tree from index 1, whose leaves begin at `capacity` */
};

struct lane *lane_create(struct size size, bool is_timed);

/* Its candidates are no longer in a lane. */
void lane_destroy(struct lane *lane);

void lane_append(struct lane *lane, struct candidate *candidate);
void lane_remove(struct candidate *candidate);

/* The first that needs no more time than that, or NULL. */
struct candidate *lane_first(const struct lane *lane, int64_t longest_ms);
