/* readings.h: one configuration, as each of croft's programs reads it. */
#pragma once

#include "common/config/settings.h"
#include "tools/check/findings.h"

struct reading {
    struct config *config;
    struct settings *settings; /* NULL if a knob of this program's is faulty */
};

struct readings {
    struct classad_context *context;
    GArray *all; /* struct reading */
};

/* Adds every fault to `findings`. NULL if one of them is in the files' own syntax. */
struct readings *readings_create(const char *path, struct findings *findings);
void readings_destroy(struct readings *readings);
DEFINE_OWNED(readings, readings_destroy)

static inline const struct reading *readings_at(const struct readings *readings, guint index)
{
    return &g_array_index(readings->all, struct reading, index);
}

/* By a subsystem such as "STARTD"; NULL if croft has none of that name. */
const struct reading *readings_find(const struct readings *readings, const char *subsystem);
