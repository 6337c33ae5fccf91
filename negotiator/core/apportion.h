/* apportion.h: dividing a total in proportion to demand, with a least and a most for each part. */
#pragma once

#include <stddef.h>

/* Must have least <= amount <= most. */
struct allotment {
    double amount;
    double least;
    double most; /* may be INFINITY */
    double demand;
};

/* Changes the amounts and keeps their sum. What those with demand cannot take goes to the others,
 * in proportion to what they had. */
void apportion(struct allotment *allotments, size_t count);
