#include "tools/simulator/results/nearness.h"

static void count_running(struct nearness *nearness, enum locality level, int64_t now_s, int change)
{
    series_extend(&nearness->series[level], now_s, nearness->running[level]);
    nearness->running[level] += change;
}

void nearness_start(struct nearness *nearness, const struct simulated_job *job, int64_t now_s)
{
    if (!job->has_reach)
        return;
    nearness->totals[job->reach.level].started++;
    for (int level = 0; level < LOCALITY_COUNT; level++)
        nearness->totals[level].bytes += (double)job->reach.bytes[level];
    count_running(nearness, job->reach.level, now_s, 1);
}

void nearness_end(struct nearness *nearness, const struct simulated_job *job, int64_t now_s)
{
    if (job->has_reach)
        count_running(nearness, job->reach.level, now_s, -1);
}

GArray *nearness_levels(struct nearness *nearness, int64_t duration_s)
{
    int64_t started = 0;
    for (int level = 0; level < LOCALITY_COUNT; level++)
        started += nearness->totals[level].started;
    GArray *levels = g_array_new(false, false, sizeof(struct level_result));
    for (int level = 0; started > 0 && level < LOCALITY_COUNT; level++) {
        struct level_result result = nearness->totals[level];
        result.share = (double)result.started / (double)started;
        for (int further = level + 1; further < LOCALITY_COUNT; further++)
            result.bytes_beyond += nearness->totals[further].bytes;
        count_running(nearness, level, duration_s, 0);
        result.jobs = series_means(&nearness->series[level]);
        g_array_append_val(levels, result);
    }
    return levels;
}
