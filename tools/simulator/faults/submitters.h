/* submitters.h: the workload's owners, who submit each job when it arrives, as `croft submit` does.
 *
 * Jobs that arrive together from one owner make a cluster. Whoever loses the connection submits
 * again without looking, so the queue may come to hold a cluster twice, once unacknowledged. */
#pragma once

#include "tools/simulator/faults/uplink.h"

struct submitters;

struct submitters *submitters_create(struct seat seat);
void submitters_destroy(struct submitters *submitters);
