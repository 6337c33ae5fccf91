/* tally.h: watches a simulation and comes to its results, in memory that does not grow with it. */
#pragma once

#include "tools/simulator/results.h"
#include "tools/simulator/simulation.h"

struct tally;

/* The workload must outlast it. */
struct tally *tally_create(const struct workload *workload);
void tally_destroy(struct tally *tally);
DEFINE_OWNED(tally, tally_destroy)

/* An evicted job's `queued_ms` must be the time of its eviction when the job is next seen. */
struct observer tally_observer(struct tally *tally);

/* Once, after the run. The results are the caller's, who gives them a label and a description. */
struct results *tally_results(struct tally *tally);
