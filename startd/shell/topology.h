/* topology.h: the machine's processors, caches and NUMA nodes, from hwloc. */
#pragma once

#include "startd/core/startd.h"

/* Of struct processor: those on which this process may run; NULL if hwloc cannot tell. Gives a
 * NumaNode to each of `gpus` whose DevicePciBusId is near one. */
GArray *topology_read(const GPtrArray *gpus);
