/* groups.c: what the group tree promises, against what there is to give. */
#include <math.h>

#include "common/config/text.h"
#include "startd/core/startd.h"
#include "tools/check/checks.h"

static const double TOLERANCE = 1e-6;

/* The pool or a group, as a parent. */
struct purse {
    const char *name;
    double amount; /* of slot weight; NAN if that depends on a pool of unknown size */
    double statics, fractions;
    const struct group_settings *last_static, *last_dynamic;
};

static const struct group_settings *group_at(const GArray *groups, guint index)
{
    return &g_array_index(groups, struct group_settings, index);
}

static struct origin origin_of(const struct config *config, const char *family, const char *group)
{
    g_autofree char *knob = g_strconcat(family, group, NULL);
    return config_origin(config, knob);
}

struct origin quota_origin(const struct config *config, const char *group)
{
    struct origin origin = origin_of(config, "GROUP_QUOTA_", group);
    if (!origin.file)
        origin = origin_of(config, "GROUP_QUOTA_DYNAMIC_", group);
    return origin.file ? origin : config_origin(config, "GROUP_NAMES");
}

static double pool_weight(const struct inspection *inspection, const struct settings *settings)
{
    const GArray *machines = inspection->machines;
    if (!machines || settings->slots.weight)
        return NAN;
    int64_t cores = 0;
    for (guint i = 0; i < machines->len; i++)
        cores += g_array_index(machines, struct machine_description, i).total.amount[RESOURCE_CPUS];
    return (double)cores;
}

static struct purse *parent_of(GHashTable *purses, const char *group)
{
    const char *dot = strrchr(group, '.');
    g_autofree char *name = g_strndup(group, dot ? (size_t)(dot - group) : 0);
    return g_hash_table_lookup(purses, name);
}

static struct purse *add_purse(GHashTable *purses, const char *key, const char *name)
{
    struct purse *purse = g_new0(struct purse, 1);
    purse->name = name;
    g_hash_table_insert(purses, (char *)key, purse);
    return purse;
}

static void promise(struct purse *parent, const struct group_settings *group)
{
    if (group->quota == 0)
        return;
    *(group->dynamic ? &parent->fractions : &parent->statics) += group->quota;
    *(group->dynamic ? &parent->last_dynamic : &parent->last_static) = group;
}

static double amount_of(const struct group_settings *group, const struct purse *parent)
{
    if (!group->dynamic || group->quota == 0)
        return group->quota;
    double left = parent->amount - parent->statics;
    return (left < 0 ? 0 : left) * group->quota / MAX(parent->fractions, 1);
}

static void review_promises(const struct purse *purse, const struct config *config,
                            struct findings *findings)
{
    if (purse->fractions > 1 + TOLERANCE)
        findings_add(findings, FINDING_QUOTA, quota_origin(config, purse->last_dynamic->name),
                     "the fractions of %s add up to %.6g, so each is scaled down", purse->name,
                     purse->fractions);
    if (purse->statics > purse->amount + TOLERANCE)
        findings_add(findings, FINDING_QUOTA, quota_origin(config, purse->last_static->name),
                     "%s has %.6g, but the static quotas within it promise %.6g", purse->name,
                     purse->amount, purse->statics);
}

static void review_group(const struct group_settings *group, double amount,
                         const struct config *config, struct findings *findings)
{
    struct origin fraction = origin_of(config, "GROUP_QUOTA_DYNAMIC_", group->name);
    if (!group->dynamic && group->quota > 0 && fraction.file)
        findings_add(findings, FINDING_QUOTA, fraction,
                     "%s has a static quota too, so this fraction has no effect", group->name);
    if (amount == 0 && !group->accept_surplus && !group->autoregroup && !group->follows_demand)
        findings_add(findings, FINDING_QUOTA, quota_origin(config, group->name),
                     "%s %s and takes no surplus, so its jobs cannot run", group->name,
                     group->quota > 0 ? "has a fraction of nothing" : "has no quota");
}

void check_groups(const struct inspection *inspection)
{
    const struct reading *reading = readings_find(inspection->readings, "NEGOTIATOR");
    if (!reading->settings)
        return;
    const GArray *groups = reading->settings->negotiator.groups;
    g_autoptr(GHashTable) purses = text_table_create(NULL, g_free);
    struct purse *pool = add_purse(purses, "", "the pool");
    pool->amount = pool_weight(inspection, reading->settings);
    for (guint i = 0; i < groups->len; i++) {
        const struct group_settings *group = group_at(groups, i);
        promise(parent_of(purses, group->name), group);
        add_purse(purses, group->name, group->name);
    }
    review_promises(pool, reading->config, inspection->findings);
    for (guint i = 0; i < groups->len; i++) {
        const struct group_settings *group = group_at(groups, i);
        struct purse *purse = g_hash_table_lookup(purses, group->name);
        purse->amount = amount_of(group, parent_of(purses, group->name));
        review_promises(purse, reading->config, inspection->findings);
        review_group(group, purse->amount, reading->config, inspection->findings);
    }
}
