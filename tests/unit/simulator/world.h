/* world.h: a random farm, group tree and workload, known in plain numbers as well as in ads, so
 * that they can be audited without asking the code under test. */
#pragma once

#include "tools/simulator/simulation.h"

enum {
    ANY_RACK = -1,
    LICENCES = 6,
};

struct plain_job {
    int64_t arrival_s;
    int64_t run_s;
    int group; /* as the farm numbers them: 0 for none */
    struct resources request;
    int rack;
    bool licensed;
};

struct world {
    struct workload workload;
    struct classad_context *context;
    struct resource_kinds *kinds;
    GString *config;
    struct settings *settings;
    GArray *machines; /* struct machine_description */
    GArray *jobs;     /* struct plain_job; job n is cluster n + 1 */
    guint next_job;
};

/* `policy` ends the configuration. */
struct world *world_create(uint32_t seed, const char *policy);
void world_destroy(struct world *world);
DEFINE_OWNED(world, world_destroy)

int world_rack_of(int machine);
