/* spelling.h: what a mistyped name was probably meant to be. Letter case never counts. */
#pragma once

#include <stddef.h>

/* How many letters must be added, dropped, changed or swapped with their neighbour. Texts too long
 * to be names are as far apart as the longer is long. */
size_t spelling_distance(const char *a, const char *b);

/* Set `typed`, and offer each known name in any order. */
struct spelling {
    const char *typed;
    const char *nearest; /* borrowed from the offer; NULL while none is near enough */
    size_t distance;
};

void spelling_offer(struct spelling *spelling, const char *known);
