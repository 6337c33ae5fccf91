/* overview.h: the whole pool in figures that anybody may see. docs/web.md describes them.
 *
 * A tour gathers them from the parts that match, in short steps between which the core may do
 * anything. So they are of a moment rather than an instant. Of a job's own text they hold only its
 * submitter's name and those of its limits. Every text is valid UTF-8, and short. */
#pragma once

#include <jansson.h>

#include "negotiator/core/negotiator.h"

struct overview;
struct tour;

/* The negotiator must outlive its steps. Both of the destroyers accept NULL. */
struct tour *tour_create(struct negotiator *negotiator);
void tour_destroy(struct tour *tour);
DEFINE_OWNED(tour, tour_destroy)

/* NULL until the last step. The caller owns the result, which needs neither tour nor negotiator. */
struct overview *tour_step(struct tour *tour, int64_t now_ms);

void overview_destroy(struct overview *overview);
DEFINE_OWNED(overview, overview_destroy)

enum overview_list {
    LIST_GROUPS,
    LIST_SUBMITTERS,
    LIST_RACKS,
    LIST_MACHINES,
    LIST_HOLDS,
    LIST_WAITING,
    LIST_HELD,
    LIST_LOCALITY,
    LIST_COUNT,
};

/* LIST_COUNT if there is none. */
enum overview_list overview_list_named(const char *name);

struct page_range {
    size_t offset, limit;
};

/* The caller owns each result. */
json_t *overview_pool(const struct overview *overview);
json_t *overview_page(const struct overview *overview, enum overview_list list,
                      struct page_range range);

/* In Prometheus's text format. */
char *overview_metrics(const struct overview *overview);
