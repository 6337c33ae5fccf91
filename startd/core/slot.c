#include "startd/core/slot.h"

#include <inttypes.h>

#include "classad/eval.h"
#include "common/slot_ad.h"

enum {
    NUMBER_LIMIT = 1 << 20 /* of a dynamic slot that is restored */
};

struct unit {
    char *id;
    const struct tenancy *holder;
};

/* The slot's units of one kind that has ids, such as GPUs. */
struct rack {
    int kind;
    char *attribute; /* AssignedGPUs */
    struct unit *units;
    int64_t count;
};

struct slot {
    const struct resource_kinds *kinds;
    char *name;
    bool partitionable;
    bool takes_any_job; /* that fits */
    struct classad *description;
    struct classad *published; /* the description, or an ad on it */
    struct classad *advertised;
    struct classad *present; /* on `advertised`, with what is free */
    struct resources free;   /* below zero only after slot_restore() */
    guint tenants;
    GByteArray *numbers;   /* at n - 1, how many tenancies are called slot<m>_<n> */
    GPtrArray *identities; /* at n, that of such a tenancy before it is given any units */
    GArray *racks;
};

static void clear_rack(void *element)
{
    struct rack *rack = element;
    for (int64_t i = 0; i < rack->count; i++)
        g_free(rack->units[i].id);
    g_free(rack->units);
    g_free(rack->attribute);
}

static void add_rack(struct slot *slot, const struct stock *stock, const struct slot_plan *plan,
                     int kind)
{
    struct rack rack = {
        .kind = kind,
        .attribute = g_strconcat("Assigned", stock_name(stock, kind), NULL),
        .units = g_new0(struct unit, plan->amount[kind]),
        .count = plan->amount[kind],
    };
    for (int64_t i = 0; i < rack.count; i++)
        rack.units[i].id = g_strdup(stock->ids[kind][plan->first_unit[kind] + i]);
    g_array_append_val(slot->racks, rack);
}

struct slot *slot_create(const struct advertiser *advertiser, const struct slot_plan *plan)
{
    struct slot *slot = g_new0(struct slot, 1);
    slot->kinds = advertiser->stock->kinds;
    slot->partitionable = plan->partitionable;
    slot->description = advertisement_describe(advertiser, plan);
    slot->published = classad_retain(slot->description);
    slot->name = g_strdup(classad_string_of(slot->description, "Name", NULL));
    slot->numbers = g_byte_array_new();
    slot->identities = classad_array_create();
    slot->racks = g_array_new(false, false, sizeof(struct rack));
    g_array_set_clear_func(slot->racks, clear_rack);
    for (int kind = 0; kind < RESOURCE_KIND_LIMIT; kind++) {
        slot->free.amount[kind] = plan->amount[kind];
        if (advertiser->stock->ids[kind] && plan->amount[kind] > 0)
            add_rack(slot, advertiser->stock, plan, kind);
    }
    return slot;
}

void slot_destroy(struct slot *slot)
{
    g_free(slot->name);
    classad_release(slot->description);
    classad_release(slot->published);
    classad_release(slot->advertised);
    classad_release(slot->present);
    g_byte_array_unref(slot->numbers);
    g_ptr_array_unref(slot->identities);
    g_array_unref(slot->racks);
    g_free(slot);
}

const char *slot_name(const struct slot *slot)
{
    return slot->name;
}

struct classad *slot_advertised(const struct slot *slot)
{
    return slot->advertised;
}

void slot_update(struct slot *slot, const struct machine_readings *readings, bool offline,
                 int64_t now_ms)
{
    classad_release(slot->advertised);
    classad_release(slot->present);
    slot->advertised = advertisement_update(slot->published, readings, offline, now_ms);
    slot->present = classad_create_on(slot->advertised);
    slot->takes_any_job = advertisement_takes_any_job(slot->advertised);
}

struct classad *slot_description(const struct slot *slot)
{
    return slot->description;
}

bool slot_publish(struct slot *slot, const struct classad *ad)
{
    if (classad_equal(slot->published, ad))
        return false;
    classad_release(slot->published);
    slot->published = classad_retain(ad);
    return true;
}

/* True only where WithinResourceLimits is, and for much less. */
static bool holds_request(const struct slot *slot, const struct classad *job)
{
    for (int kind = 0; kind < slot->kinds->count; kind++) {
        const struct classad_expr *request = classad_get(job, slot->kinds->kind[kind].request);
        const struct classad_value *value = classad_expr_literal(request);
        if (request &&
            (!value || value->type != CLASSAD_INTEGER || value->integer > slot->free.amount[kind]))
            return false;
    }
    return slot->free.amount[RESOURCE_CPUS] > 0;
}

char *slot_objection(struct slot *slot, const struct claim_message *claim, int64_t now_ms)
{
    if (!slot->partitionable && slot->tenants > 0)
        return g_strdup_printf("%s is already claimed", slot->name);
    int kind = resources_shortfall(&claim->portion, &slot->free);
    if (kind >= 0)
        return g_strdup_printf("%s has %" PRId64 " %s left, not %" PRId64, slot->name,
                               slot->free.amount[kind], slot->kinds->kind[kind].name,
                               claim->portion.amount[kind]);

    if (slot->takes_any_job && holds_request(slot, claim->job))
        return NULL;
    slot_ad_set_resources(slot->present, slot->kinds, &slot->free);
    if (slot->partitionable)
        classad_set_integer(slot->present, "NumDynamicSlots", slot->tenants);
    struct classad_env env = {slot->present, claim->job, whole_seconds(now_ms)};
    if (!classad_is_true(classad_eval_attribute("Requirements", env)))
        return g_strdup_printf("the Requirements of %s do not hold for the job", slot->name);
    return NULL;
}

static void move_in(struct slot *slot, const struct resources *portion, guint number,
                    struct tenancy *tenancy)
{
    *tenancy = (struct tenancy){.slot = slot, .portion = *portion, .number = number};
    resources_subtract(&slot->free, portion);
    slot->tenants++;
    while (slot->numbers->len < number)
        g_byte_array_append(slot->numbers, &(guint8){0}, 1);
    if (number > 0)
        slot->numbers->data[number - 1]++;
}

static guint lowest_free_number(const struct slot *slot)
{
    const GByteArray *numbers = slot->numbers;
    const guint8 *gap = numbers->len ? memchr(numbers->data, 0, numbers->len) : NULL;
    return 1 + (gap ? (guint)(gap - numbers->data) : numbers->len);
}

static void assign_units(struct rack *rack, const struct tenancy *tenancy, struct classad *identity)
{
    g_autoptr(GString) ids = g_string_new(NULL);
    int64_t wanted = tenancy->portion.amount[rack->kind];
    for (struct unit *unit = rack->units; wanted > 0 && unit < rack->units + rack->count; unit++) {
        if (unit->holder)
            continue;
        unit->holder = tenancy;
        g_string_append_printf(ids, "%s%s", ids->len ? "," : "", unit->id);
        wanted--;
    }
    if (ids->len > 0)
        classad_set_string(identity, rack->attribute, ids->str);
    else /* or the whole slot's list would show through */
        classad_set_value(identity, rack->attribute, CLASSAD_UNDEFINED_VALUE);
}

static struct classad *plain_identity(struct slot *slot, guint number)
{
    const char *at = strchr(slot->name, '@');
    for (guint next = slot->identities->len; next <= number; next++) {
        struct classad *identity = classad_create(classad_context_of(slot->description));
        g_autofree char *name =
            g_strdup_printf("%.*s_%u%s", (int)(at - slot->name), slot->name, next, at);
        classad_set_string(identity, "Name", next ? name : slot->name);
        if (next)
            classad_set_integer(identity, "DSlotId", next);
        g_ptr_array_add(slot->identities, identity);
    }
    return slot->identities->pdata[number];
}

struct classad *slot_carve(struct slot *slot, const struct resources *portion,
                           struct tenancy *tenancy)
{
    move_in(slot, portion, slot->partitionable ? lowest_free_number(slot) : 0, tenancy);
    if (slot->racks->len == 0)
        return classad_retain(plain_identity(slot, tenancy->number));
    struct classad *identity = classad_copy(plain_identity(slot, tenancy->number));
    for (guint i = 0; i < slot->racks->len; i++)
        assign_units(&g_array_index(slot->racks, struct rack, i), tenancy, identity);
    return identity;
}

/* An id may be listed several times, to share one device among that many jobs. */
static void restore_unit(struct rack *rack, const char *id, const struct tenancy *tenancy)
{
    for (struct unit *unit = rack->units; unit < rack->units + rack->count; unit++) {
        if (!unit->holder && strcmp(unit->id, id) == 0) {
            unit->holder = tenancy;
            return;
        }
    }
}

bool slot_restore(struct slot *slot, const struct resources *portion,
                  const struct classad *identity, struct tenancy *tenancy)
{
    int64_t number = classad_integer_of(identity, "DSlotId", 0);
    if (slot->partitionable != (number > 0) || number < 0 || number > NUMBER_LIMIT)
        return false;
    move_in(slot, portion, (guint)number, tenancy);
    for (guint i = 0; i < slot->racks->len; i++) {
        struct rack *rack = &g_array_index(slot->racks, struct rack, i);
        g_auto(GStrv) ids = g_strsplit(classad_string_of(identity, rack->attribute, ""), ",", -1);
        for (char **id = ids; *id; id++)
            restore_unit(rack, *id, tenancy);
    }
    return true;
}

void slot_release(struct tenancy *tenancy)
{
    struct slot *slot = g_steal_pointer(&tenancy->slot);
    if (!slot)
        return;
    resources_add(&slot->free, &tenancy->portion);
    slot->tenants--;
    if (tenancy->number > 0)
        slot->numbers->data[tenancy->number - 1]--;
    for (guint i = 0; i < slot->racks->len; i++) {
        struct rack *rack = &g_array_index(slot->racks, struct rack, i);
        for (struct unit *unit = rack->units; unit < rack->units + rack->count; unit++)
            if (unit->holder == tenancy)
                unit->holder = NULL;
    }
}
