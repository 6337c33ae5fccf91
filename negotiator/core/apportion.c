/* Each round offers what is left in proportion. If the bounds would add more to the offers than
 * they cut off, the final offers can only be lower, so those below their least are settled there;
 * and the other way about. With 100 to divide:
 *
 *     least  most  demand  first offer  gets
 *     10     100   0       0            10
 *     0      60    900     90           60    settled first: 30 cut off, against 10 added
 *     0      100   100     10           30 */
#include "negotiator/core/apportion.h"

#include <glib.h>
#include <math.h>

/* The demand of those who have none: too little to count until everyone else is at their most. */
static const double TOKEN_DEMAND = 1e-12;

static double bounded(const struct allotment *allotment, double offer)
{
    return fmin(fmax(offer, allotment->least), allotment->most);
}

/* Takes at least one out of `open`, and returns the sum of those. */
static double settle_some(GPtrArray *open, double total)
{
    struct allotment **each = (struct allotment **)open->pdata;
    double demand = 0, added = 0, settled = 0;
    for (size_t i = 0; i < open->len; i++)
        demand += each[i]->demand;
    double level = demand > 0 ? total / demand : 0;
    for (size_t i = 0; i < open->len; i++) {
        double offer = level * each[i]->demand;
        each[i]->amount = bounded(each[i], offer);
        added += each[i]->amount - offer;
    }
    for (size_t i = open->len; i-- > 0;) {
        if (added == 0 || each[i]->amount == (added > 0 ? each[i]->least : each[i]->most)) {
            settled += each[i]->amount;
            g_ptr_array_remove_index_fast(open, i);
        }
    }
    return settled;
}

void apportion(struct allotment *allotments, size_t count)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        struct allotment *allotment = &allotments[i];
        if (allotment->least < allotment->most) {
            g_ptr_array_add(open, allotment);
            total += allotment->amount;
        }
    }
    for (size_t i = 0; total > 0 && i < open->len; i++) {
        struct allotment *allotment = open->pdata[i];
        allotment->demand = fmax(allotment->demand, TOKEN_DEMAND * allotment->amount / total);
    }
    while (open->len > 0)
        total -= settle_some(open, total);
}
