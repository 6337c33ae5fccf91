/* nodes.h: the simulated machines: a startd's core for each, and a keeper whose jobs do nothing
 * for as long as their workload says, not counting suspensions, and leave at the first signal.
 * They use nothing, so it never answers a request to measure one. */
#pragma once

#include "negotiator/core/negotiator.h"
#include "tools/simulator/population.h"

struct nodes;

/* Machine i dials in as peer i + 1. NULL if the settings do not suit a machine. */
struct nodes *nodes_create(const struct simulation_setup *setup, struct negotiator *negotiator,
                           struct population *population, int64_t now_ms, struct error *err);
void nodes_destroy(struct nodes *nodes);

/* All that the machines have, in a slot or not. */
int64_t nodes_cores(const struct nodes *nodes);

/* Until this is called, slots are advertised only when something about them changes. */
void nodes_start_clocks(struct nodes *nodes);

/* Both hand the machines' answers straight to the negotiator. */
void nodes_receive(struct nodes *nodes, struct letter *letter, int64_t now_ms);
void nodes_work(struct nodes *nodes, int64_t now_ms);

int64_t nodes_next_work_ms(struct nodes *nodes);
