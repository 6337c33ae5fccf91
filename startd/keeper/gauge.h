/* gauge.h: what a shepherd's job uses, by its cgroup where that can tell, and else by /proc. */
#pragma once

#include <sys/resource.h>

#include "startd/keeper/cgroup.h"
#include "startd/keeper/protocol.h"

struct gauge {
    const struct cgroup *cgroup;
    int64_t limit_kib; /* 0 for none */

    bool exceeded; /* for good */
    int64_t peak_kib;
    int64_t greatest_cache_kib;
    struct cgroup_reading last;
    int64_t next_look_ms; /* on the monotonic clock */
};

/* Looks if that is due. Returns the time until it next is, or NEVER. */
int64_t gauge_tick(struct gauge *gauge);
void gauge_look(struct gauge *gauge);

/* Sets the usage in `result`: that since the reading `start`, with `reaped` as the least. */
void gauge_account(const struct gauge *gauge, const struct cgroup_reading *start,
                   const struct rusage *reaped, Keeper__Result *result);

/* For a job that has exceeded its limit. It borrows `err`. */
Keeper__Result gauge_verdict(const struct gauge *gauge, struct error *err);
