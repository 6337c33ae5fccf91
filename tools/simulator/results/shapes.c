#include "tools/simulator/results/shapes.h"

#include <inttypes.h>

enum {
    MIB_PER_GIB = 1024
};

/* How often `unit` must double to reach `amount`. */
static int doublings(int64_t unit, int64_t amount, int classes)
{
    int count = 0;
    while (count < classes - 1 && unit << count < amount)
        count++;
    return count;
}

int shape_class_of(const struct simulated_job *job)
{
    int64_t cpus = CLAMP(job->cpus, 1, INT32_MAX);
    return doublings(1, cpus, SHAPE_CORE_CLASSES) * SHAPE_MEMORY_CLASSES +
           doublings(cpus * MIB_PER_GIB, job->memory_mib, SHAPE_MEMORY_CLASSES);
}

void shape_range_include(struct shape_range *range, const struct simulated_job *job)
{
    if (!range->seen)
        *range = (struct shape_range){job->cpus, job->cpus, job->memory_mib, job->memory_mib, true};
    range->fewest_cpus = MIN(range->fewest_cpus, job->cpus);
    range->most_cpus = MAX(range->most_cpus, job->cpus);
    range->least_mib = MIN(range->least_mib, job->memory_mib);
    range->most_mib = MAX(range->most_mib, job->memory_mib);
}

static void append_memory(GString *name, const char *before, int64_t mib)
{
    if (mib >= MIB_PER_GIB && mib % (MIB_PER_GIB / 2) == 0)
        g_string_append_printf(name, "%s%.15g GB", before, (double)mib / MIB_PER_GIB);
    else
        g_string_append_printf(name, "%s%" PRId64 " MB", before, mib);
}

char *shape_range_name(const struct shape_range *range)
{
    GString *name = g_string_new(NULL);
    if (range->fewest_cpus < range->most_cpus)
        g_string_append_printf(name, "%" PRId64 "-", range->fewest_cpus);
    g_string_append_printf(name, "%" PRId64 " core%s", range->most_cpus,
                           range->most_cpus == 1 ? "" : "s");
    if (range->most_mib > 0)
        append_memory(name, ", ", range->least_mib);
    if (range->least_mib < range->most_mib)
        append_memory(name, "-", range->most_mib);
    return g_string_free(name, false);
}
