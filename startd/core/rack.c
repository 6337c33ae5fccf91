#include "startd/core/rack.h"

#include "classad/eval.h"
#include "common/gpus.h"

#define EACH_UNIT(unit, rack)                                                                      \
    for (struct unit * (unit) = (rack)->units; (unit) < (rack)->units + (rack)->count; (unit)++)

struct rack rack_create(const struct stock *stock, const struct slot_plan *plan, int kind)
{
    struct rack rack = {
        .kind = kind,
        .attribute = g_strconcat("Assigned", stock_name(stock, kind), NULL),
        .units = g_new0(struct unit, plan->amount[kind]),
        .count = plan->amount[kind],
    };
    for (int64_t i = 0, place = plan->first_unit[kind]; i < rack.count; i++, place++) {
        int64_t numa_node = kind == RESOURCE_GPUS
                                ? classad_integer_of(stock->gpus->pdata[place], "NumaNode", -1)
                                : -1;
        rack.units[i] = (struct unit){g_strdup(stock->ids[kind][place]),
                                      .numa_node = (int32_t)CLAMP(numa_node, -1, INT16_MAX)};
    }
    return rack;
}

void rack_clear(void *rack)
{
    struct rack *doomed = rack;
    EACH_UNIT(unit, doomed)
        g_free(unit->id);
    g_free(doomed->units);
    g_free(doomed->attribute);
}

static GPtrArray *suitable_units(const struct rack *rack, const struct rack_request *request)
{
    GPtrArray *units = g_ptr_array_new();
    EACH_UNIT(unit, rack)
        if (!unit->holder &&
            (rack->kind != RESOURCE_GPUS ||
             gpu_suits(request->slot, unit->id, request->claim->job, request->now_ms)))
            g_ptr_array_add(units, unit);
    return units;
}

int64_t rack_count_suitable(const struct rack *rack, const struct rack_request *request)
{
    g_autoptr(GPtrArray) units = suitable_units(rack, request);
    return units->len;
}

/* More is better: enough units, then enough cores, then few units left over. */
static int64_t merit_of(int32_t numa_node, const GPtrArray *units, int64_t wanted,
                        const struct rack_request *request)
{
    int64_t count = 0;
    for (guint i = 0; i < units->len; i++)
        count += ((const struct unit *)units->pdata[i])->numa_node == numa_node;
    if (count < wanted)
        return count;
    bool has_cores = seating_free_in(request->seating, numa_node) >=
                     request->claim->portion.amount[RESOURCE_CPUS];
    return (has_cores ? 4 : 2) * (int64_t)units->len + wanted - count;
}

static int32_t best_numa_node(const GPtrArray *units, int64_t wanted,
                              const struct rack_request *request)
{
    int32_t best = -1;
    int64_t best_merit = 0;
    for (guint i = 0; i < units->len; i++) {
        int32_t numa_node = ((const struct unit *)units->pdata[i])->numa_node;
        int64_t merit =
            i > 0 && numa_node == best ? 0 : merit_of(numa_node, units, wanted, request);
        if (merit > best_merit) {
            best = numa_node;
            best_merit = merit;
        }
    }
    return best;
}

static void list_units(const struct rack *rack, const void *holder, struct classad *identity)
{
    g_autoptr(GStrvBuilder) own = g_strv_builder_new();
    EACH_UNIT(unit, rack)
        if (unit->holder == holder)
            g_strv_builder_add(own, unit->id);
    g_auto(GStrv) ids = g_strv_builder_end(own);
    g_autofree char *list = g_strjoinv(",", ids);
    if (*ids)
        classad_set_string(identity, rack->attribute, list);
    else /* or the whole slot's list would show through */
        classad_set_value(identity, rack->attribute, CLASSAD_UNDEFINED_VALUE);
    if (rack->kind == RESOURCE_GPUS)
        gpus_set_available(identity, (const char *const *)ids, g_strv_length(ids));
}

void rack_assign(struct rack *rack, const struct rack_request *request, const void *holder,
                 struct classad *identity)
{
    int64_t wanted = request->claim->portion.amount[rack->kind];
    g_autoptr(GPtrArray) units = wanted > 0 ? suitable_units(rack, request) : g_ptr_array_new();
    while (wanted > 0 && units->len > 0) {
        int32_t numa_node = best_numa_node(units, wanted, request);
        for (guint i = 0; wanted > 0 && i < units->len; i++) {
            if (((struct unit *)units->pdata[i])->numa_node != numa_node)
                continue;
            ((struct unit *)g_ptr_array_remove_index(units, i--))->holder = holder;
            wanted--;
        }
    }
    list_units(rack, holder, identity);
}

static void restore_unit(struct rack *rack, const char *id, const void *holder)
{
    EACH_UNIT(unit, rack) {
        if (!unit->holder && strcmp(unit->id, id) == 0) {
            unit->holder = holder;
            return;
        }
    }
}

void rack_restore(struct rack *rack, const void *holder, const struct classad *identity)
{
    g_auto(GStrv) ids = g_strsplit(classad_string_of(identity, rack->attribute, ""), ",", -1);
    for (char **id = ids; *id; id++)
        restore_unit(rack, *id, holder);
}

void rack_release(struct rack *rack, const void *holder)
{
    EACH_UNIT(unit, rack)
        if (unit->holder == holder)
            unit->holder = NULL;
}
