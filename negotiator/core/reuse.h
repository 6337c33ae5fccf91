/* reuse.h: in cycle mode, a claim passes from job to job of one submitter, as HTCondor's do. It is
 * nobody's turn, and nobody's share changes. */
#pragma once

#include "negotiator/core/claim.h"
#include "negotiator/core/waiting.h"

struct reuse {
    struct farm *farm;
    const struct classes *classes;
    const struct concurrency *concurrency;
    struct waiting *waiting;
};

/* The job that takes over the place that `past` has just left; or NULL. */
struct job *reuse_find_job(const struct reuse *reuse, const struct claim *past, int64_t now_ms);
