/* concurrency.h: limits on things that running jobs share across the pool, such as licences. */
#pragma once

#include "common/config/settings.h"

struct concurrency;

struct concurrency *concurrency_create(const struct negotiator_settings *settings);
void concurrency_destroy(struct concurrency *concurrency);

/* What the ad's ConcurrencyLimits, such as "solver:2,db.read", asks for: an array for
 * g_array_unref(), or NULL for nothing. The other functions accept both. */
GArray *concurrency_needs(const struct concurrency *concurrency, const struct classad *ad);

bool concurrency_allows(const struct concurrency *concurrency, const GArray *needs);

/* Whether it would if no job were running. */
bool concurrency_could_allow(const GArray *needs);

/* `count` is 1 when a claim begins and -1 when it ends. */
void concurrency_charge(struct concurrency *concurrency, const GArray *needs, int count);

struct concurrency_lack {
    const char *name; /* borrowed from the needs */
    double amount, in_use, limit;
};

/* An array of them, one for each name that concurrency_allows() would refuse for. */
GArray *concurrency_lacks(const struct concurrency *concurrency, const GArray *needs);

/* How much of that name they ask for. */
double concurrency_amount(const GArray *needs, const char *name);

/* The knob that sets the limit on a name. The caller frees it. */
char *concurrency_knob(const char *name);
