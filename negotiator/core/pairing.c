#include "negotiator/core/pairing.h"

#include <math.h>

enum {
    SEARCH_INTERVAL_MS = 60 * MS_PER_S
};

static double left_of(const struct slot *slot, int kind)
{
    return (double)(slot->total.amount[kind] - slot->used.amount[kind]);
}

static double usable_cores(double cores, double memory_mib, double thin_mib)
{
    return fmin(cores, floor(memory_mib / thin_mib));
}

bool pairing_strands(const struct slot *slot, const struct shape *shape, double thin_mib)
{
    if (thin_mib == 0 || !slot->partitionable || shape_mib_per_core(shape) <= thin_mib)
        return false;
    double cores = left_of(slot, RESOURCE_CPUS), memory_mib = left_of(slot, RESOURCE_MEMORY);
    double taken_cores = (double)shape->per_node.amount[RESOURCE_CPUS];
    double taken_mib = (double)shape->per_node.amount[RESOURCE_MEMORY];
    return usable_cores(cores - taken_cores, memory_mib - taken_mib, thin_mib) <
           usable_cores(cores, memory_mib, thin_mib) - taken_cores;
}

static bool is_haven(const struct slot *slot, const struct shape *shape, double thin_mib)
{
    struct resources room = slot_room(slot).free;
    room.amount[RESOURCE_CPUS]++;
    room.amount[RESOURCE_MEMORY] += (int64_t)thin_mib;
    return slot->partitionable && !slot->hold && !slot->machine->drain &&
           room.amount[RESOURCE_CPUS] == shape->per_node.amount[RESOURCE_CPUS] &&
           resources_fit(&shape->per_node, &room);
}

bool pairing_has_haven(const struct farm *farm, struct classes *classes, struct job_class *class,
                       double thin_mib, int64_t now_ms)
{
    if (thin_mib == 0 || shape_mib_per_core(&class->shape) <= thin_mib ||
        now_ms < class->haven_missed_ms + SEARCH_INTERVAL_MS)
        return false;
    const struct classad_rows *homes = classes_homes(classes, class, now_ms);
    if (classad_rows_has(homes, class->haven) &&
        is_haven(farm->by_row->pdata[class->haven], &class->shape, thin_mib))
        return true;
    CLASSAD_ROWS_EACH(row, homes) {
        class->haven = row;
        if (is_haven(farm->by_row->pdata[row], &class->shape, thin_mib))
            return true;
    }
    class->haven_missed_ms = now_ms;
    return false;
}
