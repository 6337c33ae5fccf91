/* allocation.h: what the batch system says of the allocation that we run in. */
#pragma once

#include "common/error.h"
#include "common/instant.h"

/* The strings are the environment's. Outside Slurm they are NULL. */
struct allocation {
    const char *id;
    const char *cluster;
    int64_t nodes;   /* 0 if unknown */
    int64_t stop_ms; /* monotonic, a little before Slurm would end the job; or NEVER */
};

/* If Slurm does not tell the time that is left, this warns and goes on. */
struct allocation allocation_detect(void);

/* Whether Slurm says that the job with this id runs. */
bool allocation_is_running(const char *id);
