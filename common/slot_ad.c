#include "common/slot_ad.h"

#include <math.h>

#include "classad/eval.h"

bool slot_ad_learn_kinds(const struct classad *slot, struct resource_kinds *kinds,
                         struct error *err)
{
    g_auto(GStrv) names = g_strsplit_set(classad_string_of(slot, "MachineResources", ""), " ,", -1);
    for (char **name = names; *name; name++)
        if (**name && g_ascii_strcasecmp(*name, "Swap") != 0 &&
            resource_kinds_add(kinds, *name, err) < 0)
            return false;
    return true;
}

struct resources slot_ad_resources(const struct classad *slot, const struct resource_kinds *kinds)
{
    struct resources amounts = {0};
    for (int i = 0; i < kinds->count; i++) {
        int64_t amount = classad_integer_of(slot, kinds->kind[i].name, 0);
        amounts.amount[i] = CLAMP(amount, 0, RESOURCE_AMOUNT_LIMIT);
    }
    return amounts;
}

void slot_ad_set_resources(struct classad *slot, const struct resource_kinds *kinds,
                           const struct resources *amounts)
{
    for (int i = 0; i < kinds->count; i++)
        if (amounts->amount[i] != 0 || classad_get(slot, kinds->kind[i].name))
            classad_set_integer(slot, kinds->kind[i].name, amounts->amount[i]);
}

int64_t deadline_ms_in(const struct classad *ad, const char *attribute)
{
    int64_t deadline_s = classad_integer_of(ad, attribute, 0);
    return deadline_s > 0 && deadline_s < NEVER / 2 / MS_PER_S ? deadline_s * MS_PER_S : NEVER;
}

bool slot_ad_is_partitionable(const struct classad *slot)
{
    return classad_boolean_of(slot, "PartitionableSlot", false);
}

struct resources slot_ad_portion(const struct classad *slot, const struct classad *job,
                                 const struct resource_kinds *kinds, const struct shape *shape,
                                 const struct resources *free, int64_t now_ms)
{
    if (!slot_ad_is_partitionable(slot))
        return *free;
    struct classad_env env = {slot, job, whole_seconds(now_ms)};
    struct resources portion = shape->per_node;
    for (int i = 0; i < kinds->count; i++) {
        double rounded =
            classad_number_or(classad_eval_attribute(kinds->kind[i].consumption, env), -1);
        if (rounded >= (i == RESOURCE_CPUS))
            portion.amount[i] = (int64_t)ceil(MIN(rounded, (double)free->amount[i]));
    }
    return portion;
}

bool slot_ads_round_alike(const struct classad *a, const struct classad *b,
                          const struct resource_kinds *kinds)
{
    bool alike = slot_ad_is_partitionable(a) && slot_ad_is_partitionable(b);
    for (int i = 0; alike && i < kinds->count; i++) {
        const struct classad_expr *rounding = classad_get(a, kinds->kind[i].consumption);
        alike = rounding == classad_get(b, kinds->kind[i].consumption);
        if (!alike || !rounding)
            continue;
        const struct classad_dependencies *read = classad_expr_dependencies(rounding);
        alike = read->traits == 0;
        for (size_t j = 0; alike && j < read->count; j++)
            alike = !classad_find(a, read->names[j]) && !classad_find(b, read->names[j]);
    }
    return alike;
}

static void make_dynamic(struct classad *ad, const struct resource_kinds *kinds,
                         const struct resources *portion)
{
    classad_remove(ad, "PartitionableSlot");
    classad_remove(ad, "NumDynamicSlots");
    classad_set_boolean(ad, "DynamicSlot", true);
    classad_set_string(ad, "SlotType", "Dynamic");
    classad_set(ad, "ParentSlotId", classad_get(ad, "SlotID"));
    slot_ad_set_resources(ad, kinds, portion);
    for (int i = 0; i < kinds->count; i++)
        classad_set(ad, kinds->kind[i].total_slot, classad_get(ad, kinds->kind[i].name));
}

static void describe_job(struct classad *ad, const struct slot_claim *claim)
{
    static const struct {
        const char *in_slot, *in_job;
    } copied[] = {
        {"RemoteOwner", "User"},        {"RemoteUser", "User"},
        {"RemoteGroup", "AcctGroup"},   {"AccountingGroup", "AccountingGroup"},
        {"GlobalJobId", "GlobalJobId"}, {"ConcurrencyLimits", "ConcurrencyLimits"},
        {"JobUniverse", "JobUniverse"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++) {
        struct classad_value value =
            classad_eval_attribute(copied[i].in_job, (struct classad_env){.my = claim->job});
        if (value.type != CLASSAD_UNDEFINED)
            classad_set_value(ad, copied[i].in_slot, value);
    }
    g_autofree char *id = g_strdup_printf("%d.%d", claim->id.cluster, claim->id.proc);
    classad_set_string(ad, "JobId", id);
}

struct classad *slot_ad_claimed(struct classad *slot, const struct resource_kinds *kinds,
                                const struct slot_claim *claim)
{
    int64_t since_s = whole_seconds(claim->since_ms);
    struct classad *ad = classad_create_on(slot);
    if (slot_ad_is_partitionable(slot))
        make_dynamic(ad, kinds, claim->portion);
    classad_set_string(ad, "State", "Claimed");
    classad_set_string(ad, "Activity", "Busy");
    classad_set_integer(ad, "EnteredCurrentState", since_s);
    classad_set_integer(ad, "EnteredCurrentActivity", since_s);
    classad_set_integer(ad, "JobStart", since_s);
    classad_update(ad, claim->identity);
    struct classad_env env = {ad, claim->job, since_s};
    classad_set_real(ad, "CurrentRank", classad_number_or(classad_eval_attribute("Rank", env), 0));
    describe_job(ad, claim);
    return ad;
}
