#include "negotiator/core/vessels.h"

#include <math.h>

#include "negotiator/core/groups.h"

/* Returns what is left over. Each turn either fills a vessel to the brim or uses up the rest. */
static double pour(struct vessel *vessels, size_t count, double amount)
{
    for (bool one_filled = true; one_filled;) {
        double width = 0;
        for (size_t i = 0; i < count; i++)
            width += vessels[i].filled < vessels[i].demand ? vessels[i].width : 0;
        double level = width > 0 ? amount / width : 0;
        one_filled = false;
        for (struct vessel *vessel = vessels; vessel < vessels + count; vessel++) {
            double room = vessel->demand - vessel->filled, offer = level * vessel->width;
            if (room <= 0)
                continue;
            one_filled |= offer >= room;
            vessel->filled = offer >= room ? vessel->demand : vessel->filled + offer;
            amount = fmax(amount - fmin(offer, room), 0);
        }
    }
    return amount;
}

void vessels_pour(struct vessel *vessels, size_t count, double amount)
{
    amount = pour(vessels, count, amount);
    for (size_t i = 0; i < count; i++)
        vessels[i].width = vessels[i].width > 0 ? 0 : 1;
    pour(vessels, count, amount > WEIGHT_TOLERANCE ? amount : 0);
}
