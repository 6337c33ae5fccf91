/* drill.h: the daemons' cores in a pool where things take time and go wrong.
 *
 * Where simulation.h hands messages over at once and stores nothing, a drill plays the shells, the
 * network, the disks and the keepers, and injects faults into all of them. The same setup gives the
 * same drill, and the same seed the same faults whatever the policy and the lease. */
#pragma once

#include "tools/simulator/faults/uplink.h"

struct drill;

/* All that `setup` points to must outlive the result, whose clock is at the workload's start. */
struct drill *drill_create(const struct drill_setup *setup);
void drill_destroy(struct drill *drill);
DEFINE_OWNED(drill, drill_destroy)

/* Fails if a daemon cannot start, or the workload or a message cannot be read. */
bool drill_run(struct drill *drill, int64_t until_ms, struct error *err);

/* Has the next fault of that kind come by then, unless none is to come. */
void drill_hasten(struct drill *drill, enum fault_kind kind, int64_t by_ms);

/* No new fault comes. Those that are under way take their course. */
void drill_calm(struct drill *drill);

int64_t drill_faults_injected(const struct drill *drill);

/* The users' host, for further clients. They must close their uplinks before the drill ends. */
struct seat drill_users_seat(struct drill *drill);
