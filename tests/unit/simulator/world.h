/* world.h: a random farm, group tree and workload, known in plain numbers as well as in ads, so
 * that they can be audited without asking the code under test. */
#pragma once

#include "tools/simulator/simulation.h"

enum {
    ANY_RACK = -1,
    LICENCES = 6,
};

#define ONE_OF(random, ...)                                                                        \
    ((const int[]){                                                                                \
        __VA_ARGS__}[g_rand_int_range(random, 0, sizeof(int[]){__VA_ARGS__} / sizeof(int))])

struct plain_job {
    int64_t arrival_s;
    int64_t run_s;
    int group; /* as the farm numbers them: 0 for none */
    struct resources request;
    int rack;
    int licences;
    int lease_s; /* 0 for the default */
};

enum world_size {
    WORLD_LARGE, /* with jobs that fit nowhere, and groups at their caps */
    WORLD_SMALL, /* every job can run; the last two come late, and one needs all the licences */
};

struct world {
    struct workload workload;
    enum world_size size;
    struct classad_context *context;
    struct resource_kinds *kinds;
    GString *config;
    struct settings *settings;
    GArray *machines; /* struct machine_description */
    GArray *jobs;     /* struct plain_job; job n is cluster n + 1 */
    guint next_job;
};

/* `policy` ends the configuration. */
struct world *world_create(uint32_t seed, enum world_size size, const char *policy);
void world_destroy(struct world *world);
DEFINE_OWNED(world, world_destroy)

int world_rack_of(int machine);

/* Whether the job would go on the machine, beside `used`. */
bool world_has_room(const struct world *world, const struct plain_job *job, guint machine,
                    const struct resources *used);

/* The range that the variable gives as FIRST-LAST, or as one number. False if it is not set. */
bool world_seeds_chosen(const char *variable, guint64 *first, guint64 *last);
