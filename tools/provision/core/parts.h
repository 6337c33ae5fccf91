/* parts.h: the two halves of a round, for the core's own files. */
#pragma once

#include "tools/provision/core/round.h"

/* watch.c: what has become of each worker. */
void watch_workers(struct books *books, const struct view *view);
void watch_dismiss(struct worker *worker, const char *why, const struct view *view);

/* The name by which its own provisioner knows the slot's worker. The caller frees it. */
char *watch_worker_of(const struct classad *slot);

/* Whether it is on another node than the slot before it in the array. */
bool watch_begins_node(const GPtrArray *slots, guint index);

/* supply.c: which are needed, and how many more. */
void supply_demand(struct books *books, const struct view *view, GPtrArray *asked);
