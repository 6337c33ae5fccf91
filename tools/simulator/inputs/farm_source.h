/* farm_source.h: the two ways to describe a farm, and what they have in common. */
#pragma once

#include "common/config/lines.h"
#include "tools/simulator/inputs/sieve.h"
#include "tools/simulator/machines.h"

enum {
    FARM_MAX_MACHINES = 100000,
    FARM_MAX_CORES = 1000000, /* of one machine */
};

struct farm_source {
    struct classad_context *context;
    struct resource_kinds *kinds;
    struct sieve *not_facts; /* catches what a simulated startd works out for itself */
    GArray *machines;        /* struct machine_description */
};

/* Each adds to the source's machines, perhaps none. */
bool machine_dump_read(const struct farm_source *source, const char *path, struct error *err);
bool machine_lines_read(const struct farm_source *source, struct lines *lines, struct error *err);

/* For a machine whose disk is not given: so much that no job waits for it. */
static inline int64_t farm_ample_disk_kib(int64_t cores)
{
    return cores << 30;
}
