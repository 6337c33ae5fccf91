/* storm.h: one seed's small world, policy and faults, played to the end and checked. */
#pragma once

#include "tests/unit/faults/books.h"

struct storm_report {
    char *faults;    /* the rules that were broken, which is the caller's; NULL if none was */
    uint32_t digest; /* of all that happened */
    int64_t injected, starts, sights[SIGHT_COUNT];
};

struct storm_report storm_play(uint32_t seed);
