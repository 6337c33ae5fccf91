/* shape.h: what a job needs, and the one test of whether it fits. */
#pragma once

#include "classad/eval.h"
#include "common/instant.h"
#include "common/resources.h"

/* The job attribute that gives a shape its duration, in seconds. */
#define SHAPE_DURATION_ATTRIBUTE "AllowedJobDuration"

struct shape {
    struct resources per_node;
    int32_t nodes;
    int64_t duration_ms; /* the most it will run; 0 if it does not say */
};

/* What one slot can offer, and until when. */
struct room {
    struct resources free;
    int64_t deadline_ms; /* NEVER if the slot stays */
};

/* Reads the job's Request attributes, which may look at `slot` (or NULL). One that is missing or
 * undefined asks for nothing, but every job takes a core. False, with `err` unless that is NULL,
 * if one is anything else than a number from zero up, or the count of nodes is unsound. */
bool shape_of_job(const struct classad *job, const struct classad *slot,
                  const struct resource_kinds *kinds, int64_t now_ms, struct shape *shape,
                  struct error *err);

/* The same for one kind, with the job as MY. */
bool shape_request(const struct resource_kinds *kinds, int kind, struct classad_env env,
                   int64_t *amount);

int64_t shape_duration_ms(const struct classad *job);

/* Whether one node of the shape can start in `room` now. */
bool shape_fits(const struct shape *shape, const struct room *room, int64_t now_ms);

static inline double shape_mib_per_core(const struct shape *shape)
{
    const int64_t *amount = shape->per_node.amount;
    return (double)amount[RESOURCE_MEMORY] / (double)amount[RESOURCE_CPUS];
}
