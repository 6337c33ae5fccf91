/* seating.h: which of a machine's cores each job has to itself.
 *
 *     NUMA node 0: [G s][b b][b b][b b]   node 1: [b b][b b][b b][b b]      [..] share a cache
 *                   |
 *                  GPU      G has the GPU, and leaves s empty; b is a job of 14 cores
 *
 * A job stays in one NUMA node if it can: its GPU's, or else the fullest that has room. Each GPU
 * has a cache's worth of cores that other jobs take last. A seat is a whole core if the machine
 * offers no more cores than it has, and otherwise a hardware thread. */
#pragma once

#include "startd/core/stock.h"

struct seating;

/* Leaves `*seating` NULL if jobs are not to be pinned, or cannot be. */
bool seating_create(const struct startd_setup *setup, const struct stock *stock,
                    struct seating **seating, struct error *err);
void seating_destroy(struct seating *seating);

/* INT64_MAX for NULL. */
int64_t seating_free_in(const struct seating *seating, int32_t numa_node);

struct party {
    const void *holder;
    int64_t cores; /* with the spare ones */
    int64_t spare;
    char **gpus; /* ids; perhaps none */
};

/* Sets AssignedCpus and SpareCpuIds, the kernel's numbers. */
void seating_seat(struct seating *seating, const struct party *party, struct classad *identity);

/* Both accept NULL. */
void seating_restore(struct seating *seating, const void *holder, const struct classad *identity);
void seating_release(struct seating *seating, const void *holder);
