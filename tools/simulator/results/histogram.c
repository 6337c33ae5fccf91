#include "tools/simulator/results/histogram.h"

enum {
    PRECISION_BITS = 6,
    BINS_PER_DOUBLING = 1 << PRECISION_BITS,
};

/* Like a small floating-point number: how many low bits were dropped, and then what is left. */
static size_t bin_of(uint64_t wait_s)
{
    size_t dropped = g_bit_storage(wait_s | BINS_PER_DOUBLING) - 1 - PRECISION_BITS;
    return dropped * BINS_PER_DOUBLING + (wait_s >> dropped);
}

static int64_t middle_of(size_t bin)
{
    size_t dropped = MAX(bin / BINS_PER_DOUBLING, 1) - 1;
    size_t lowest = (bin - dropped * BINS_PER_DOUBLING) << dropped;
    return (int64_t)(lowest + ((size_t)1 << dropped) / 2);
}

static void make_room(struct histogram *histogram, size_t bin)
{
    size_t count = bin + BINS_PER_DOUBLING;
    histogram->bins = g_renew(int64_t, histogram->bins, count);
    while (histogram->bin_count < count)
        histogram->bins[histogram->bin_count++] = 0;
}

void histogram_add(struct histogram *histogram, int64_t wait_s)
{
    size_t bin = bin_of((uint64_t)wait_s);
    if (bin >= histogram->bin_count)
        make_room(histogram, bin);
    histogram->bins[bin]++;
    histogram->shortest_s = histogram->count++ ? MIN(histogram->shortest_s, wait_s) : wait_s;
    histogram->longest_s = MAX(histogram->longest_s, wait_s);
}

static double percentile_s(const struct histogram *histogram, int percent)
{
    int64_t rank = (histogram->count * percent + 99) / 100;
    if (rank == histogram->count)
        return (double)histogram->longest_s;
    size_t bin = 0;
    while ((rank -= histogram->bins[bin]) > 0)
        bin++;
    return (double)CLAMP(middle_of(bin), histogram->shortest_s, histogram->longest_s);
}

struct waits histogram_waits(const struct histogram *histogram)
{
    return (struct waits){
        .count = histogram->count,
        .median_s = percentile_s(histogram, 50),
        .p95_s = percentile_s(histogram, 95),
        .longest_s = (double)histogram->longest_s,
    };
}

void histogram_clear(struct histogram *histogram)
{
    g_free(histogram->bins);
    *histogram = (struct histogram){0};
}
