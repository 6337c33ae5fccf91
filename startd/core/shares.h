/* shares.h: the language of SLOT_TYPE_<n>, such as "cpus=2, ram=25%, GPUs=1/4, auto". */
#pragma once

#include "startd/core/stock.h"

/* An equal part of what the other slots leave. */
#define SHARE_AUTO INT64_C(-1)

/* What each slot of a type gets of each kind in the stock: an amount, or SHARE_AUTO. */
struct shares {
    int64_t amount[STOCK_KIND_LIMIT];
};

/* A NULL `text` makes every share automatic. */
bool shares_parse(const char *text, const struct stock *stock, struct shares *shares,
                  struct error *err);
