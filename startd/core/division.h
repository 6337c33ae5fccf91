/* division.h: how the configuration divides a machine's stock among slots. */
#pragma once

#include "startd/core/shares.h"

enum {
    SLOT_LIMIT = 4096
};

struct slot_plan {
    int id;   /* the m of slot<m>, from 1 */
    int type; /* the n of SLOT_TYPE_<n>; 0 for the slots of NUM_SLOTS */
    bool partitionable;
    int64_t amount[STOCK_KIND_LIMIT];
    int64_t first_unit[STOCK_KIND_LIMIT]; /* its ids begin at this place in the stock's */
};

/* Of struct slot_plan, by id. Together they hold no more than the stock, and each has a core and
 * some memory; NULL if that cannot be. */
GArray *division_plan(const struct startd_settings *settings, const struct stock *stock,
                      struct error *err);
