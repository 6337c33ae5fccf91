/* scene.h: what all the parts of a drill share. */
#pragma once

#include "common/net/wire.h"
#include "tools/simulator/faults/faults.h"
#include "tools/simulator/faults/network.h"
#include "tools/simulator/faults/witness.h"
#include "tools/simulator/simulation.h"

/* In a job's ad, since that is all that reaches its machine. */
#define JOB_NUMBER_ATTRIBUTE "SimulatedNumber" /* in the order of the workload, from 0 */
#define JOB_RUN_ATTRIBUTE "SimulatedRunMs"

struct drill_setup {
    struct simulation_setup pool; /* without observers, and not a feeder's workload */
    struct faults faults;
    uint32_t seed;
    struct witness witness;
    struct notes notes; /* of the faults, and of all the cores */
};

struct scene {
    const struct drill_setup *setup;
    struct agenda agenda;
    bool failed; /* the drill cannot go on, and `err` says why */
    struct error err;
};

/* A way to the negotiator. */
static inline struct cable scene_cable(struct scene *scene)
{
    return (struct cable){&scene->agenda, scene->setup->faults.delay_ms,
                          .timeout_ms = scene->setup->pool.negotiator->host.connection_timeout_ms};
}

/* What one core says, another must be able to read: the drill fails otherwise. */
static inline bool scene_decode(struct scene *scene, const struct wire *wire, GBytes *frame,
                                struct message *message)
{
    bool decoded = wire_decode(wire, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame),
                               message, &scene->err);
    scene->failed |= !decoded;
    return decoded;
}
