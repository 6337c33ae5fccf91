/* twin.h: what twin.c and baseline.cc share, so that they do the same work and say the same of it.
 */
#pragma once

#include <stdio.h>
#include <time.h>

/* Each pair is evaluated over and over, so that bringing its two ads together does not count. */
enum {
    PAIR_COUNT = 2000,
    ROUNDS_PER_PAIR = 50,
};

/* With a stride, since neighbours in a queue are alike. */
static inline size_t job_of_pair(size_t pair, size_t job_count)
{
    return pair * 7919 % job_count;
}

static inline double processor_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static inline void report(size_t count, double seconds, double sum)
{
    fprintf(stderr, "%zu %.6f %.17g\n", count, seconds, sum);
}
