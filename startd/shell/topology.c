#include "startd/shell/topology.h"

#include <hwloc.h>

#include "classad/eval.h"

/* A cache that more cores share than this does not make them neighbours. */
enum {
    NEIGHBOURHOOD_LIMIT = 4
};

static hwloc_obj_t core_of(hwloc_topology_t topology, hwloc_obj_t thread)
{
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread);
    return core ? core : thread;
}

static hwloc_obj_t neighbourhood_of(hwloc_topology_t topology, hwloc_obj_t core)
{
    hwloc_obj_t cache = hwloc_get_shared_cache_covering_obj(topology, core);
    bool is_small = cache && hwloc_get_nbobjs_inside_cpuset_by_type(
                                 topology, cache->cpuset, HWLOC_OBJ_CORE) <= NEIGHBOURHOOD_LIMIT;
    return is_small ? cache : core;
}

static struct processor processor_of(hwloc_topology_t topology, hwloc_obj_t thread)
{
    hwloc_obj_t core = core_of(topology, thread);
    return (struct processor){
        .number = thread->os_index,
        .core = (uint32_t)hwloc_bitmap_first(core->cpuset),
        .cache = (uint32_t)hwloc_bitmap_first(neighbourhood_of(topology, core)->cpuset),
        .numa_node = hwloc_bitmap_first(thread->nodeset),
    };
}

static GArray *processors_of(hwloc_topology_t topology)
{
    hwloc_bitmap_t usable = hwloc_bitmap_alloc_full();
    if (hwloc_topology_is_thissystem(topology))
        hwloc_get_cpubind(topology, usable, HWLOC_CPUBIND_PROCESS);
    GArray *processors = g_array_new(false, false, sizeof(struct processor));
    for (hwloc_obj_t thread = NULL; (thread = hwloc_get_next_obj_inside_cpuset_by_type(
                                         topology, usable, HWLOC_OBJ_PU, thread));) {
        struct processor processor = processor_of(topology, thread);
        g_array_append_val(processors, processor);
    }
    hwloc_bitmap_free(usable);
    return processors;
}

static void locate(hwloc_topology_t topology, struct classad *gpu)
{
    hwloc_obj_t device =
        hwloc_get_pcidev_by_busidstring(topology, classad_string_of(gpu, "DevicePciBusId", ""));
    hwloc_obj_t near = device ? hwloc_get_non_io_ancestor_obj(topology, device) : NULL;
    bool is_known = near && (near->parent || hwloc_bitmap_weight(near->nodeset) == 1);
    if (is_known)
        classad_set_integer(gpu, "NumaNode", hwloc_bitmap_first(near->nodeset));
}

GArray *topology_read(const GPtrArray *gpus)
{
    hwloc_topology_t topology = NULL;
    if (hwloc_topology_init(&topology) < 0)
        return NULL;
    if (gpus->len > 0)
        hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    GArray *processors = hwloc_topology_load(topology) < 0 ? NULL : processors_of(topology);
    for (guint i = 0; processors && i < gpus->len; i++)
        locate(topology, gpus->pdata[i]);
    hwloc_topology_destroy(topology);
    return processors;
}
