/* forecast.h: how long it would take to gather room on a slot, and what would stand idle meanwhile.
 *
 * A job that declares a duration is taken at its word. Any other ends at random, at a rate that
 * comes from its age and from how long its submitter's jobs have run. With 32 jobs of 6 hours, the
 * first core comes in 11 minutes and the eighth in 1.7 hours, and 6.3 core-hours are wasted.
 *
 * A job whose end would give all the room at once is left out. That room is offered to the needy
 * anyway, and to count on it would only take from one large job to give to another. */
#pragma once

#include "common/needs.h"

struct forecast {
    double wait_ms;
    double waste_core_ms;
};

/* The tenants of one site, in the order in which they are expected to end. */
struct outlook;

/* `site` and its `tenants` must outlive the result. */
struct outlook *outlook_create(const struct site *site, const struct tenant *tenants,
                               int64_t now_ms);
void outlook_destroy(struct outlook *outlook);

/* False if smaller jobs' ends would never add up to the shape. */
bool outlook_forecast(const struct outlook *outlook, const struct resources *shape,
                      struct forecast *forecast);
