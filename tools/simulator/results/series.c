#include "tools/simulator/results/series.h"

/* Steps go 1, 5, 15, 30 and 60 s, and from there are whole minutes. */
static void coarsen(struct series *series)
{
    int factor = series->step_s == 1 ? 5 : series->step_s == 5 ? 3 : 2;
    for (int i = 1; i < SERIES_MOST_STEPS; i++) {
        int64_t moved = series->core_s[i];
        series->core_s[i] = 0;
        series->core_s[i / factor] += moved;
    }
    series->step_s *= factor;
}

void series_extend(struct series *series, int64_t end_s, int64_t cores)
{
    series->step_s = MAX(series->step_s, 1);
    while (end_s > series->step_s * SERIES_MOST_STEPS)
        coarsen(series);
    while (cores != 0 && series->end_s < end_s) {
        int64_t step = series->end_s / series->step_s;
        int64_t until_s = MIN(end_s, (step + 1) * series->step_s);
        series->core_s[step] += cores * (until_s - series->end_s);
        series->end_s = until_s;
    }
    series->end_s = end_s;
}

int64_t series_total_core_s(const struct series *series)
{
    int64_t total = 0;
    for (int i = 0; i < SERIES_MOST_STEPS; i++)
        total += series->core_s[i];
    return total;
}

GArray *series_means(const struct series *series)
{
    GArray *means = g_array_new(false, false, sizeof(double));
    for (int64_t from_s = 0; from_s < series->end_s; from_s += series->step_s) {
        int64_t length_s = MIN(series->step_s, series->end_s - from_s);
        double mean = (double)series->core_s[means->len] / (double)length_s;
        g_array_append_val(means, mean);
    }
    return means;
}
