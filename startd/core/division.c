#include "startd/core/division.h"

#include <inttypes.h>

/* Slots that are all alike. */
struct batch_of_slots {
    struct slot_type_settings type;
    struct shares shares;
};

struct division {
    const struct stock *stock;
    GArray *batches;
    int64_t slot_count;
    int64_t left[STOCK_KIND_LIMIT];      /* once every stated share is taken */
    int64_t automatic[STOCK_KIND_LIMIT]; /* how many slots share that */
};

static bool blame(const struct slot_type_settings *type, struct error *err)
{
    return error_wrap(err, type->shares.origin, "%s", type->shares.knob);
}

static bool take_share(struct division *division, int kind, int64_t each, int64_t count,
                       struct error *err)
{
    if (each == SHARE_AUTO) {
        division->automatic[kind] += count;
        return true;
    }
    if (each * count > division->left[kind])
        return error_set(err,
                         "%" PRId64 " x %" PRId64 " %s is too much: the machine has %" PRId64
                         ", and earlier slot types leave %" PRId64,
                         count, each, stock_name(division->stock, kind),
                         division->stock->total[kind], division->left[kind]);
    division->left[kind] -= each * count;
    return true;
}

static bool add_type(struct division *division, const struct slot_type_settings *type,
                     struct error *err)
{
    if (type->count > SLOT_LIMIT - division->slot_count)
        return error_set(err, "a machine can have %d slots at most", SLOT_LIMIT);
    division->slot_count += type->count;

    struct batch_of_slots batch = {.type = *type};
    if (!shares_parse(type->shares.text, division->stock, &batch.shares, err))
        return false;
    for (int kind = 0; kind < STOCK_KIND_LIMIT; kind++)
        if (!take_share(division, kind, batch.shares.amount[kind], type->count, err))
            return false;
    g_array_append_val(division->batches, batch);
    return true;
}

/* What stands in where no NUM_SLOTS_TYPE_<n> is set. */
static struct slot_type_settings implied_type(const struct startd_settings *settings)
{
    if (settings->slot_count > 0)
        return (struct slot_type_settings){.count = settings->slot_count,
                                           .shares.knob = (char *)"NUM_SLOTS",
                                           .shares.origin = settings->slot_count_origin};
    return (struct slot_type_settings){
        .number = 1,
        .count = 1,
        .partitionable = true,
        .shares.knob = (char *)"NUM_CPUS and MEMORY",
        .shares.origin = settings->slot_count_origin,
    };
}

static bool add_types(struct division *division, const struct startd_settings *settings,
                      struct error *err)
{
    struct slot_type_settings implied = implied_type(settings);
    const GArray *types = settings->slot_types;
    for (guint i = 0; i < MAX(types->len, 1); i++) {
        const struct slot_type_settings *type =
            types->len ? &g_array_index(types, struct slot_type_settings, i) : &implied;
        if (!add_type(division, type, err))
            return blame(type, err);
    }
    return true;
}

/* Cores and bytes that do not divide evenly stay idle, so that slots of a type are alike. GPUs
 * and the like are too dear for that: the first slots get one more. */
static int64_t take_automatic(struct division *division, int kind)
{
    int64_t left = division->left[kind];
    int64_t takers = division->automatic[kind];
    g_assert(takers > 0);
    if (!stock_is_extra(kind))
        return left / takers;
    int64_t amount = (left + takers - 1) / takers;
    division->left[kind] -= amount;
    division->automatic[kind]--;
    return amount;
}

static bool plan_slot(struct division *division, const struct batch_of_slots *batch, GArray *plans,
                      struct error *err)
{
    struct slot_plan plan =
        plans->len ? g_array_index(plans, struct slot_plan, plans->len - 1) : (struct slot_plan){0};
    plan.id++;
    plan.type = batch->type.number;
    plan.partitionable = batch->type.partitionable;
    for (int kind = 0; kind < STOCK_KIND_LIMIT; kind++) {
        int64_t share = batch->shares.amount[kind];
        plan.first_unit[kind] += plan.amount[kind];
        plan.amount[kind] = share == SHARE_AUTO ? take_automatic(division, kind) : share;
        if (plan.amount[kind] == 0 && kind <= RESOURCE_MEMORY)
            return error_set(err, "slot%d would get no %s, of which the machine has %" PRId64,
                             plan.id, stock_name(division->stock, kind),
                             division->stock->total[kind]);
    }
    g_array_append_val(plans, plan);
    return true;
}

static bool plan_slots(struct division *division, GArray *plans, struct error *err)
{
    for (guint i = 0; i < division->batches->len; i++) {
        struct batch_of_slots *batch = &g_array_index(division->batches, struct batch_of_slots, i);
        for (int64_t made = 0; made < batch->type.count; made++)
            if (!plan_slot(division, batch, plans, err))
                return blame(&batch->type, err);
    }
    return true;
}

GArray *division_plan(const struct startd_settings *settings, const struct stock *stock,
                      struct error *err)
{
    g_autoptr(GArray) batches = g_array_new(false, false, sizeof(struct batch_of_slots));
    g_autoptr(GArray) plans = g_array_new(false, false, sizeof(struct slot_plan));
    struct division division = {.stock = stock, .batches = batches};
    memcpy(division.left, stock->total, sizeof division.left);
    if (!add_types(&division, settings, err) || !plan_slots(&division, plans, err))
        return NULL;
    return g_steal_pointer(&plans);
}
