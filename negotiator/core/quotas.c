#include "negotiator/core/quotas.h"

#include <math.h>

#include "classad/eval.h"
#include "common/instant.h"

enum {
    UPDATES_PER_HALFLIFE = 20
};

/* An average that is within this fraction of the demand has arrived. */
static const double NEAR_ENOUGH = 1e-3;

/* An overriding value is kept where it counts: in the settings in force. */
struct quota {
    struct group *group;
    struct group_settings configured;
    bool quota_overridden;
    bool surplus_overridden;
    double announced;
    int64_t announced_until_ms;
    double demand; /* since the last step, if the group follows it */
    double average;
};

struct quotas {
    struct groups *groups;
    struct records records;
    int64_t halflife_ms;
    struct quota *by_index;
    GPtrArray *followers; /* those of the above that are configured to follow demand */
    int64_t observed_ms;
    int64_t update_ms;
    int64_t expiry_ms; /* of the first announcement that a follower counts */
};

static double announced_at(const struct quota *quota, int64_t now_ms)
{
    return now_ms < quota->announced_until_ms ? quota->announced : 0;
}

/* Of a group with all below it. */
struct backlog {
    double waiting;
    double announced;
    int64_t expiry_ms;
};

static void add_backlog(const struct quotas *quotas, const struct group *group, int64_t now_ms,
                        struct backlog *sum)
{
    const struct quota *quota = &quotas->by_index[group->index];
    sum->waiting += group->idle.weight + group->uncut.weight;
    if (announced_at(quota, now_ms) > 0) {
        sum->announced += quota->announced;
        sum->expiry_ms = MIN(sum->expiry_ms, quota->announced_until_ms);
    }
    for (size_t i = 0; i < group->shapes->len; i++)
        add_backlog(quotas, group->shapes->pdata[i], now_ms, sum);
    for (size_t i = 0; i < group->children->len; i++)
        add_backlog(quotas, group->children->pdata[i], now_ms, sum);
}

static struct backlog backlog_of(const struct quotas *quotas, const struct group *group,
                                 int64_t now_ms)
{
    struct backlog backlog = {.expiry_ms = NEVER};
    add_backlog(quotas, group, now_ms, &backlog);
    return backlog;
}

static double demand_of(const struct group *group, struct backlog backlog)
{
    return group->subtree_usage.weight + backlog.waiting + backlog.announced;
}

static void save(struct quotas *quotas, const struct quota *quota)
{
    const struct group_settings *settings = quota->group->settings;
    OWNED(classad) *ad = classad_create(quotas->records.context);
    if (quota->quota_overridden)
        classad_set_real(ad, settings->dynamic ? "Fraction" : "Quota", settings->quota);
    if (quota->surplus_overridden)
        classad_set_boolean(ad, "AcceptSurplus", settings->accept_surplus);
    if (announced_at(quota, quotas->observed_ms) > 0) {
        classad_set_real(ad, "Announced", quota->announced);
        classad_set_integer(ad, "AnnouncedUntilMs", quota->announced_until_ms);
    }
    if (quota->average > 0)
        classad_set_real(ad, "AverageDemand", quota->average);

    g_autofree char *name = g_ascii_strdown(settings->name, -1);
    struct key key;
    key_of_name(&key, name);
    if (classad_count(ad) == 0) {
        records_delete(&quotas->records, STORE_QUOTAS, &key);
        return;
    }
    classad_set_string(ad, "Name", settings->name);
    records_put(&quotas->records, STORE_QUOTAS, &key, ad);
}

static bool has_arrived(const struct quota *quota)
{
    return fabs(quota->average - quota->demand) < NEAR_ENOUGH * fmax(quota->demand, 1);
}

void quotas_observe(struct quotas *quotas, int64_t now_ms)
{
    int64_t elapsed_ms = MAX(now_ms - quotas->observed_ms, 0);
    quotas->observed_ms = now_ms;
    if (quotas->followers->len == 0)
        return;
    bool remembers = quotas->halflife_ms > 0;
    double kept = remembers ? exp2(-(double)elapsed_ms / (double)quotas->halflife_ms) : 0;
    bool moving = false;
    quotas->expiry_ms = NEVER;
    for (size_t i = 0; i < quotas->followers->len; i++) {
        struct quota *quota = quotas->followers->pdata[i];
        struct backlog backlog = backlog_of(quotas, quota->group, now_ms);
        double demand = demand_of(quota->group, backlog);
        quota->average =
            remembers ? quota->demand + (quota->average - quota->demand) * kept : demand;
        quota->demand = demand;
        quotas->expiry_ms = MIN(quotas->expiry_ms, backlog.expiry_ms);
        moving |= quota->group->followed_demand != demand || !has_arrived(quota);
    }
    int64_t interval_ms = MAX(quotas->halflife_ms / UPDATES_PER_HALFLIFE, MS_PER_S);
    quotas->update_ms = moving ? MIN(quotas->update_ms, now_ms + interval_ms) : NEVER;
}

static void follow_averages(struct quotas *quotas)
{
    for (size_t i = 0; i < quotas->followers->len; i++) {
        struct quota *quota = quotas->followers->pdata[i];
        if (has_arrived(quota))
            quota->average = quota->demand;
        if (quota->group->followed_demand != quota->average)
            save(quotas, quota);
        quota->group->followed_demand = quota->average;
    }
    quotas->update_ms = NEVER;
    groups_revise_quotas(quotas->groups);
}

int64_t quotas_due_ms(const struct quotas *quotas)
{
    return MIN(quotas->update_ms, quotas->expiry_ms);
}

bool quotas_work(struct quotas *quotas, int64_t now_ms)
{
    if (quotas_due_ms(quotas) > now_ms)
        return false;
    quotas_observe(quotas, now_ms);
    follow_averages(quotas);
    return true;
}

void quotas_assume_steady(struct quotas *quotas, int64_t now_ms)
{
    quotas_observe(quotas, now_ms);
    for (size_t i = 0; i < quotas->followers->len; i++) {
        struct quota *quota = quotas->followers->pdata[i];
        quota->average = quota->demand;
    }
    follow_averages(quotas);
}

static void override_quota(struct quota *quota, double value, bool dynamic)
{
    struct group_settings *in_force = &quota->group->in_force;
    quota->quota_overridden = true;
    in_force->quota = value;
    in_force->dynamic = dynamic;
    in_force->follows_demand = false;
}

static void restore_quota(struct quota *quota)
{
    struct group_settings *in_force = &quota->group->in_force;
    quota->quota_overridden = false;
    in_force->quota = quota->configured.quota;
    in_force->dynamic = quota->configured.dynamic;
    in_force->follows_demand = quota->configured.follows_demand;
}

static void override_surplus(struct quota *quota, bool accept)
{
    quota->surplus_overridden = true;
    quota->group->in_force.accept_surplus = accept;
}

static void restore_surplus(struct quota *quota)
{
    quota->surplus_overridden = false;
    quota->group->in_force.accept_surplus = quota->configured.accept_surplus;
}

static void apply(struct quota *quota, const struct adjust_message *adjust, int64_t now_ms)
{
    enum adjustment what = adjust->what;
    if (what == ADJUST_QUOTA || what == ADJUST_FRACTION)
        override_quota(quota, adjust->value, what == ADJUST_FRACTION);
    if (what == ADJUST_SURPLUS)
        override_surplus(quota, adjust->value != 0);
    if (what == ADJUST_RESTORE_QUOTA || what == ADJUST_RESTORE_BOTH)
        restore_quota(quota);
    if (what == ADJUST_RESTORE_SURPLUS || what == ADJUST_RESTORE_BOTH)
        restore_surplus(quota);
    if (what == ADJUST_DEMAND) {
        quota->announced = adjust->value;
        quota->announced_until_ms = now_ms + adjust->duration_ms;
    }
}

bool quotas_adjust(struct quotas *quotas, const struct adjust_message *adjust, int64_t now_ms,
                   struct error *err)
{
    const struct group *group = groups_named(quotas->groups, adjust->name);
    if (!group)
        return error_set(err, "GROUP_NAMES has no group %.200s", adjust->name);
    if (adjust->what == ADJUST_FRACTION && adjust->value > 1)
        return error_set(err, "a quota cannot be more than 100%% of its parent's");
    struct quota *quota = &quotas->by_index[group->index];
    apply(quota, adjust, now_ms);
    quotas_observe(quotas, now_ms);
    follow_averages(quotas);
    save(quotas, quota);
    return true;
}

/* A group that has left the configuration keeps its record, for when it comes back. */
static enum visit load(void *arg, UNUSED struct span key, struct classad *ad,
                       UNUSED struct error *err)
{
    struct quotas *quotas = arg;
    struct group *group = groups_named(quotas->groups, classad_string_of(ad, "Name", ""));
    if (!group)
        return VISIT_NEXT;
    struct quota *quota = &quotas->by_index[group->index];
    if (classad_get(ad, "Quota"))
        override_quota(quota, classad_real_of(ad, "Quota", 0), false);
    if (classad_get(ad, "Fraction"))
        override_quota(quota, classad_real_of(ad, "Fraction", 0), true);
    if (classad_get(ad, "AcceptSurplus"))
        override_surplus(quota, classad_boolean_of(ad, "AcceptSurplus", false));
    quota->announced = classad_real_of(ad, "Announced", 0);
    quota->announced_until_ms = classad_integer_of(ad, "AnnouncedUntilMs", 0);
    if (quota->configured.follows_demand)
        quota->average = group->followed_demand = classad_real_of(ad, "AverageDemand", 0);
    return VISIT_NEXT;
}

struct quotas *quotas_create(const struct negotiator_settings *settings, struct groups *groups,
                             struct records records, int64_t now_ms, struct error *err)
{
    struct quotas *quotas = g_new(struct quotas, 1);
    *quotas = (struct quotas){
        .groups = groups,
        .records = records,
        .halflife_ms = settings->demand_halflife_ms,
        .by_index = g_new(struct quota, groups->all->len),
        .followers = g_ptr_array_new(),
        .observed_ms = now_ms,
        .update_ms = NEVER,
        .expiry_ms = NEVER,
    };
    for (size_t i = 0; i < groups->all->len; i++) {
        struct group *group = groups->all->pdata[i];
        quotas->by_index[i] = (struct quota){.group = group, .configured = *group->settings};
        if (group->settings->follows_demand)
            g_ptr_array_add(quotas->followers, &quotas->by_index[i]);
    }
    struct records_scan scan = {.table = STORE_QUOTAS, .visit = load, .arg = quotas};
    if (!records_scan(&records, &scan, err))
        g_clear_pointer(&quotas, quotas_destroy);
    return quotas;
}

void quotas_destroy(struct quotas *quotas)
{
    if (!quotas)
        return;
    g_free(quotas->by_index);
    g_ptr_array_unref(quotas->followers);
    g_free(quotas);
}

static void append_amount(GString *rule, double amount, bool dynamic)
{
    g_string_append_printf(rule, dynamic ? "%.10g%%" : "%.10g", dynamic ? amount * 100 : amount);
}

/* As in "120", "40%" or "40%, from 20% to 60%". */
static void set_rule(struct classad *ad, const char *name, const struct group_settings *settings)
{
    g_autoptr(GString) rule = g_string_new(NULL);
    append_amount(rule, settings->quota, settings->dynamic);
    if (settings->follows_demand) {
        g_string_append(rule, ", from ");
        append_amount(rule, settings->least_quota, settings->dynamic);
        g_string_append(rule, isinf(settings->most_quota) ? " up" : " to ");
        if (!isinf(settings->most_quota))
            append_amount(rule, settings->most_quota, settings->dynamic);
    }
    classad_set_string(ad, name, rule->str);
}

/* Without the dust of arithmetic, so that a constraint such as Quota == 7 holds. */
static void set_weight(struct classad *ad, const char *name, double weight)
{
    classad_set_real(ad, name, round(weight * 1e6) / 1e6);
}

static void describe_policy(struct classad *ad, const struct quota *quota)
{
    const struct group *group = quota->group;
    classad_set_boolean(ad, "AcceptSurplus", group->settings->accept_surplus);
    if (!group_above(group))
        return;
    classad_set_string(ad, "Parent", group_above(group)->label);
    set_rule(ad, "QuotaRule", group->settings);
    if (quota->quota_overridden)
        set_rule(ad, "ConfiguredQuotaRule", &quota->configured);
    if (quota->surplus_overridden)
        classad_set_boolean(ad, "ConfiguredAcceptSurplus", quota->configured.accept_surplus);
    if (group->settings->follows_demand)
        set_weight(ad, "AverageDemand", group->followed_demand);
}

struct classad *quotas_describe(const struct quotas *quotas, const struct group *group,
                                int64_t now_ms)
{
    const struct quota *quota = &quotas->by_index[group->index];
    struct backlog backlog = backlog_of(quotas, group, now_ms);
    struct classad *ad = classad_create(quotas->records.context);
    classad_set_string(ad, "MyType", "Group");
    classad_set_string(ad, "Name", group->label);
    set_weight(ad, "Quota", group->subtree_quota);
    set_weight(ad, "Allocation", group->subtree_allocation);
    set_weight(ad, "InUse", group->subtree_usage.weight);
    set_weight(ad, "Waiting", backlog.waiting);
    set_weight(ad, "Announced", backlog.announced);
    set_weight(ad, "Demand", demand_of(group, backlog));
    if (announced_at(quota, now_ms) > 0)
        classad_set_integer(ad, "AnnouncedUntil", whole_seconds(quota->announced_until_ms));
    describe_policy(ad, quota);
    return ad;
}
