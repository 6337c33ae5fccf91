/* advertisement.h: what a slot's ad says, under HTCondor's names. It has up to four layers:
 *
 *     the machine's facts  <-  the description  <-  what cron jobs say  <-  an update
 *
 * The description is fixed by the configuration. */
#pragma once

#include "startd/core/division.h"

struct advertiser {
    const struct startd_setup *setup;
    const struct stock *stock;
    const char *startd_name;
    guint slot_count;
    int64_t now_ms;
    int64_t deadline_ms; /* by which jobs must end, or NEVER */
};

/* The caller owns each result. */
struct classad *advertisement_describe(const struct advertiser *advertiser,
                                       const struct slot_plan *plan);
struct classad *advertisement_update(struct classad *description,
                                     const struct machine_readings *readings, bool offline,
                                     int64_t now_ms);

/* The clocks and the load, as an update has them. */
void advertisement_set_readings(struct classad *ad, const struct machine_readings *readings,
                                int64_t now_ms);

/* Whether the attribute is for croft alone to set, in the slot or in those carved from it. */
bool advertisement_reserves(const struct classad *description, const struct resource_kinds *kinds,
                            const char *name);

/* Whether its Requirements ask only that the job fit. */
bool advertisement_takes_any_job(const struct classad *ad);
