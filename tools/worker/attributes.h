/* attributes.h: what the slots of a worker say besides a startd's usual. */
#pragma once

#define WORKER_ATTRIBUTE "WorkerName" /* that of the worker's token */
#define WORKER_BLOCK_ATTRIBUTE                                                                     \
    "ParallelSchedulingGroup" /* the same, unless the site says otherwise */
