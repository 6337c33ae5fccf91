#include "tools/provision/core/block.h"

#include "common/slot_ad.h"

struct berth {
    const struct classad *slot;
    struct room room;
    int64_t node;
};

/* What one shape of a job makes of the last slot that was looked at. Imagined nodes share their
 * ads, so one evaluation serves them all. */
struct trial {
    const struct block *block;
    const struct classad *job;
    const struct classad *slot;
    bool matches;
    struct shape shape;
};

struct block *block_create(const struct resource_kinds *kinds, int64_t run_nodes, int64_t now_ms)
{
    struct block *block = g_new(struct block, 1);
    *block = (struct block){kinds, now_ms, run_nodes,
                            .berths = g_array_new(false, false, sizeof(struct berth))};
    return block;
}

void block_destroy(struct block *block)
{
    if (!block)
        return;
    g_array_unref(block->berths);
    g_free(block);
}

static void add_berth(struct block *block, const struct classad *slot, int64_t deadline_ms)
{
    struct berth berth = {
        slot, {slot_ad_resources(slot, block->kinds), deadline_ms}, block->nodes - 1};
    if (berth.room.free.amount[RESOURCE_CPUS] > 0)
        g_array_append_val(block->berths, berth);
}

void block_add_slot(struct block *block, const struct classad *slot, bool is_on_new_node)
{
    block->nodes += is_on_new_node;
    if (g_str_equal(classad_string_of(slot, "State", ""), "Unclaimed"))
        add_berth(block, slot, deadline_ms_in(slot, SLOT_DEADLINE_ATTRIBUTE));
}

void block_add_nodes(struct block *block, const GPtrArray *slots, int64_t count,
                     int64_t deadline_ms)
{
    for (int64_t node = 0; node < count; node++) {
        block->nodes++;
        for (guint i = 0; i < slots->len; i++)
            add_berth(block, slots->pdata[i], deadline_ms);
    }
}

static struct berth *berth_at(const struct block *block, guint index)
{
    return &g_array_index(block->berths, struct berth, index);
}

static bool accepts(const struct classad *my, const struct classad *target, int64_t now_ms)
{
    struct classad_env env = {my, target, whole_seconds(now_ms)};
    return classad_is_true(classad_eval_attribute("Requirements", env));
}

static bool suits(struct trial *trial, const struct berth *berth)
{
    int64_t now_ms = trial->block->now_ms;
    if (berth->room.free.amount[RESOURCE_CPUS] == 0)
        return false;
    if (trial->slot != berth->slot) {
        trial->slot = berth->slot;
        trial->matches = shape_of_job(trial->job, berth->slot, trial->block->kinds, now_ms,
                                      &trial->shape, NULL) &&
                         accepts(trial->job, berth->slot, now_ms) &&
                         accepts(berth->slot, trial->job, now_ms);
    }
    return trial->matches && shape_fits(&trial->shape, &berth->room, now_ms);
}

static void occupy(struct block *block, struct trial *trial, struct berth *berth)
{
    suits(trial, berth);
    struct resources portion = slot_ad_portion(berth->slot, trial->job, block->kinds, &trial->shape,
                                               &berth->room.free, block->now_ms);
    resources_subtract(&berth->room.free, &portion);
    block->nodes_used = MAX(block->nodes_used, berth->node + 1);
    block->longest_ms = MAX(block->longest_ms, trial->shape.duration_ms);
}

static int64_t run_of(const struct block *block, int64_t node)
{
    return block->run_nodes ? node / block->run_nodes : 0;
}

/* Fills `chosen` with the indices of berths on different nodes of one run, from `first` on. */
static bool choose_berths(struct trial *trial, guint first, int64_t nodes, GArray *chosen)
{
    const struct block *block = trial->block;
    int64_t last_node = -1;
    g_array_set_size(chosen, 0);
    for (guint i = first; i < block->berths->len && chosen->len < nodes; i++) {
        if (berth_at(block, i)->node == last_node || !suits(trial, berth_at(block, i)))
            continue;
        if (run_of(block, berth_at(block, i)->node) != run_of(block, last_node))
            g_array_set_size(chosen, 0);
        last_node = berth_at(block, i)->node;
        g_array_append_val(chosen, i);
    }
    return chosen->len == nodes;
}

/* Room only shrinks, so a berth that was passed over is not looked at again. */
static void take_shape(struct block *block, struct job_need *need, const struct classad *job)
{
    struct trial trial = {block, .job = job};
    int64_t nodes = demand_nodes_of(job);
    g_autoptr(GArray) chosen = g_array_new(false, false, sizeof(guint));
    for (guint first = 0; need->count > 0 && choose_berths(&trial, first, nodes, chosen);) {
        first = g_array_index(chosen, guint, 0);
        for (guint i = 0; i < chosen->len; i++)
            occupy(block, &trial, berth_at(block, g_array_index(chosen, guint, i)));
        need->count--;
        block->jobs++;
    }
}

void block_take(struct block *block, struct job_need *need)
{
    for (guint i = 0; need->count > 0 && block->berths->len > 0 && i < need->shapes->len; i++)
        take_shape(block, need, need->shapes->pdata[i]);
}

int64_t block_nodes_for(const struct block *block, const struct job_need *need)
{
    int64_t fewest = 0;
    g_autoptr(GArray) chosen = g_array_new(false, false, sizeof(guint));
    for (guint i = 0; i < need->shapes->len; i++) {
        struct trial trial = {block, .job = need->shapes->pdata[i]};
        int64_t nodes = demand_nodes_of(trial.job);
        bool is_one_run = run_of(block, nodes - 1) == 0;
        if (is_one_run && (fewest == 0 || nodes < fewest) && choose_berths(&trial, 0, 1, chosen))
            fewest = nodes;
    }
    return fewest;
}
