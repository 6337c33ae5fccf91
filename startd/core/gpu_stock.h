/* gpu_stock.h: a machine's GPUs, from what was found and what the configuration says. */
#pragma once

#include "startd/core/division.h"

/* After the named resources. Without MACHINE_RESOURCE_GPUs the machine has those that were found;
 * with a count, the first so many, or else CUDA0, CUDA1 and so on. */
bool gpu_stock_add(struct stock *stock, const struct startd_setup *setup, struct error *err);

/* Adds what gpus.h describes to the ad of a slot. */
void gpu_stock_describe(const struct stock *stock, const struct slot_plan *plan,
                        struct classad *ad);
