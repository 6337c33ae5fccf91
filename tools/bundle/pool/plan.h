/* plan.h: what the user asks of a bundle of submit files. It borrows all that it points to. */
#pragma once

#include "common/error.h"

struct bundle_plan {
    const char *directory;
    const GPtrArray *files;
    const char *site_config; /* These four may be NULL. */
    const char *launcher;
    const char *address;
    const char *batch_id;
    int64_t nodes;
    int64_t most_running; /* 0 for any number */
    int64_t linger_ms;
    int64_t deadline_s; /* Unix time; 0 for none */
};

/* Otherwise the machine that we run on is the only one, and needs no worker. */
static inline bool bundle_has_workers(const struct bundle_plan *plan)
{
    return plan->launcher || plan->batch_id;
}
