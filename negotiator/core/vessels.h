/* vessels.h: dividing an amount like water among vessels whose widths are their entitlements and
 * whose heights are their demands. Those with no width share equally what the others leave. */
#pragma once

#include <stddef.h>

struct vessel {
    double width; /* not kept */
    double demand;
    double filled;
};

void vessels_pour(struct vessel *vessels, size_t count, double amount);
