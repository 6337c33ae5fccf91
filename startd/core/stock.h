/* stock.h: all that a machine has to give out, its named resources included. */
#pragma once

#include "startd/core/startd.h"

/* Swap is divided among slots like a resource, but nobody claims it. */
enum {
    STOCK_SWAP = RESOURCE_KIND_LIMIT,
    STOCK_KIND_LIMIT,
};

struct stock {
    const struct resource_kinds *kinds;
    bool has[STOCK_KIND_LIMIT]; /* even if the amount is 0 */
    int64_t total[STOCK_KIND_LIMIT];
    char **ids[STOCK_KIND_LIMIT]; /* one for each unit, or NULL if units are all alike */
    GPtrArray *gpus;              /* beside their ids, an ad of each one's properties */
};

/* Adds the kinds that the settings name to `setup->kinds`. NULL on failure. */
struct stock *stock_create(const struct startd_setup *setup, struct error *err);
void stock_destroy(struct stock *stock);
DEFINE_OWNED(stock, stock_destroy)

const char *stock_name(const struct stock *stock, int kind);

/* Whether a slot is whole without any of this kind. */
static inline bool stock_is_extra(int kind)
{
    return kind > RESOURCE_DISK && kind != STOCK_SWAP;
}
