#include "startd/core/slot.h"

#include <inttypes.h>

#include "classad/eval.h"
#include "common/gpus.h"
#include "common/slot_ad.h"
#include "startd/core/rack.h"

enum {
    NUMBER_LIMIT = 1 << 20 /* of a dynamic slot that is restored */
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
    struct seating *seating; /* the machine's, or NULL */
    int64_t gpu_spare_cores;
};

struct slot *slot_create(const struct advertiser *advertiser, const struct slot_plan *plan,
                         struct seating *seating)
{
    struct slot *slot = g_new0(struct slot, 1);
    slot->seating = seating;
    slot->gpu_spare_cores = advertiser->setup->settings->startd.gpu_spare_cores;
    slot->kinds = advertiser->stock->kinds;
    slot->partitionable = plan->partitionable;
    slot->description = advertisement_describe(advertiser, plan);
    slot->published = classad_retain(slot->description);
    slot->name = g_strdup(classad_string_of(slot->description, "Name", NULL));
    slot->numbers = g_byte_array_new();
    slot->identities = classad_array_create();
    slot->racks = g_array_new(false, false, sizeof(struct rack));
    g_array_set_clear_func(slot->racks, rack_clear);
    for (int kind = 0; kind < RESOURCE_KIND_LIMIT; kind++) {
        slot->free.amount[kind] = plan->amount[kind];
        if (!advertiser->stock->ids[kind] || plan->amount[kind] == 0)
            continue;
        struct rack rack = rack_create(advertiser->stock, plan, kind);
        g_array_append_val(slot->racks, rack);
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

static struct rack *rack_at(const struct slot *slot, guint index)
{
    return &g_array_index(slot->racks, struct rack, index);
}

static bool has_suitable_gpus(const struct slot *slot, const struct claim_message *claim,
                              int64_t now_ms)
{
    int64_t wanted = 0;
    shape_request(slot->kinds, RESOURCE_GPUS,
                  (struct classad_env){claim->job, slot->advertised, whole_seconds(now_ms)},
                  &wanted);
    struct rack_request request = {slot->advertised, claim, slot->seating, now_ms};
    for (guint i = 0; i < slot->racks->len; i++)
        if (rack_at(slot, i)->kind == RESOURCE_GPUS)
            return rack_count_suitable(rack_at(slot, i), &request) >= wanted;
    return true;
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
    if (claim->portion.amount[RESOURCE_GPUS] > 0 && !has_suitable_gpus(slot, claim, now_ms))
        return g_strdup_printf("%s has too few GPUs left that meet RequireGPUs", slot->name);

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

/* Only cores beyond its request are spare, and those may not have been there to take. */
static void seat(const struct slot *slot, const struct rack_request *request,
                 const struct tenancy *tenancy, struct classad *identity)
{
    const int64_t *portion = tenancy->portion.amount;
    int64_t asked = portion[RESOURCE_CPUS];
    struct classad_env env = {request->claim->job, slot->advertised,
                              whole_seconds(request->now_ms)};
    if (portion[RESOURCE_GPUS] > 0 && slot->gpu_spare_cores > 0)
        shape_request(slot->kinds, RESOURCE_CPUS, env, &asked);
    g_auto(GStrv) gpus =
        g_strsplit(classad_string_of(identity, ASSIGNED_GPUS_ATTRIBUTE, ""), ",", -1);
    struct party party = {tenancy, portion[RESOURCE_CPUS],
                          CLAMP(portion[RESOURCE_CPUS] - asked, 0, slot->gpu_spare_cores), gpus};
    if (party.spare > 0)
        classad_set_integer(identity, "SpareCpus", party.spare);
    if (slot->seating)
        seating_seat(slot->seating, &party, identity);
}

struct classad *slot_carve(struct slot *slot, const struct claim_message *claim,
                           struct tenancy *tenancy, int64_t now_ms)
{
    move_in(slot, &claim->portion, slot->partitionable ? lowest_free_number(slot) : 0, tenancy);
    if (slot->racks->len == 0 && !slot->seating)
        return classad_retain(plain_identity(slot, tenancy->number));
    struct classad *identity = classad_copy(plain_identity(slot, tenancy->number));
    struct rack_request request = {slot->advertised, claim, slot->seating, now_ms};
    for (guint i = 0; i < slot->racks->len; i++)
        rack_assign(rack_at(slot, i), &request, tenancy, identity);
    seat(slot, &request, tenancy, identity);
    return identity;
}

bool slot_restore(struct slot *slot, const struct resources *portion,
                  const struct classad *identity, struct tenancy *tenancy)
{
    int64_t number = classad_integer_of(identity, "DSlotId", 0);
    if (slot->partitionable != (number > 0) || number < 0 || number > NUMBER_LIMIT)
        return false;
    move_in(slot, portion, (guint)number, tenancy);
    for (guint i = 0; i < slot->racks->len; i++)
        rack_restore(rack_at(slot, i), tenancy, identity);
    seating_restore(slot->seating, tenancy, identity);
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
    for (guint i = 0; i < slot->racks->len; i++)
        rack_release(rack_at(slot, i), tenancy);
    seating_release(slot->seating, tenancy);
}
