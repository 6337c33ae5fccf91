/* auditor.h: an observer that keeps books of its own, and checks them after every step. */
#pragma once

#include "tests/unit/simulator/world.h"

struct audit {
    char *fault;     /* the first, which is the caller's; NULL if there was none */
    uint32_t digest; /* of all that happened */
    int64_t completed, evicted, misfits;
    int64_t idle_core_s[IDLE_CAUSE_COUNT];
};

/* Simulates the world to its end. */
struct audit audit_world(struct world *world);
