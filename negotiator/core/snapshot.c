#include "negotiator/core/snapshot.h"

#include <math.h>

#include "negotiator/core/parts.h"

void snapshot_add_job(struct negotiator *negotiator, struct job_id id, struct classad *ad)
{
    struct job *job = queue_insert(negotiator->queue, id, ad);
    queue_exempt(negotiator->queue, job); /* the dump shows what its policy has done */
    claims_follow_status(&negotiator->claims, job);
}

static const char *user_of(const struct classad *slot)
{
    static const char *const names[] = {"AccountingGroup", "RemoteUser", "RemoteOwner"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (*classad_string_of(slot, names[i], ""))
            return classad_string_of(slot, names[i], "");
    return "";
}

/* The slot's own word on its group stands where its user's name does not give one. */
static struct submitter *submitter_of(struct negotiator *negotiator, const struct classad *slot,
                                      int64_t now_ms)
{
    g_autofree char *user = g_strdup(user_of(slot));
    const char *group = classad_string_of(slot, "RemoteGroup", "<none>");
    bool needs_group = !classad_get(slot, "AccountingGroup") && !g_str_equal(group, "<none>") &&
                       !g_str_has_prefix(user, group);
    g_autofree char *name = needs_group ? g_strconcat(group, ".", user, NULL) : g_strdup(user);
    return accounts_named(negotiator->accounts, name, now_ms);
}

/* A dump has the slot and not its job, which is taken to have asked for what it got. */
static struct classad *likely_job(struct classad *slot, const struct resource_kinds *kinds,
                                  const struct resources *portion)
{
    struct classad *job = classad_create_on(slot);
    for (int i = 0; i < kinds->count; i++)
        classad_set_integer(job, kinds->kind[i].request, portion->amount[i]);
    return job;
}

bool snapshot_add_claimed_slot(struct negotiator *negotiator, struct classad *ad, int64_t now_ms,
                               struct error *err)
{
    struct farm *farm = negotiator->farm;
    if (!slot_ad_learn_kinds(ad, farm->kinds, err))
        return false;
    if (!farm_wants(farm, ad, now_ms))
        return true;
    struct resources portion = slot_ad_resources(ad, farm->kinds);
    double weight = farm_price(farm, ad, &portion, NULL, now_ms);
    tally_change(&farm->weight, weight, 1);
    OWNED(classad) *job = likely_job(ad, farm->kinds, &portion);
    struct submitter *submitter =
        submitter_for_job(submitter_of(negotiator, ad, now_ms), job, now_ms);
    accounts_charge(negotiator->accounts, submitter, weight, 1, now_ms);
    g_autoptr(GArray) limits = concurrency_needs(negotiator->concurrency, ad);
    concurrency_charge(negotiator->concurrency, limits, 1);
    return true;
}

static struct slot *only_slot(const struct farm *farm, const char *name)
{
    const struct machine *machine = g_tree_lookup(farm->machines, name);
    struct slot *slot = machine && machine->slots->len > 0 ? machine->slots->pdata[0] : NULL;
    return slot && slot->ad ? slot : NULL;
}

static void reweigh(struct farm *farm, struct slot *slot, double weight)
{
    farm->weight.weight += weight - slot->weight;
    slot->weight = weight;
}

void snapshot_occupy(struct negotiator *negotiator, const char *machine,
                     const struct resources *left, int64_t now_ms)
{
    struct farm *farm = negotiator->farm;
    struct slot *slot = only_slot(farm, machine);
    if (!slot)
        return;
    struct resources taken = left ? resources_beyond(&slot->total, left) : slot->total;
    reweigh(farm, slot, left ? farm_price(farm, classad_base(slot->ad), left, NULL, now_ms) : 0);
    farm_take(farm, slot, &taken);
}

void snapshot_drain(struct negotiator *negotiator, const char *machine, const char *reason,
                    int64_t now_ms)
{
    struct slot *slot = only_slot(negotiator->farm, machine);
    if (!slot)
        return;
    reweigh(negotiator->farm, slot, 0);
    drains_adopt(negotiator->drains, slot->machine, reason, now_ms);
}

void snapshot_set_priority(struct negotiator *negotiator, const char *name,
                           double effective_priority, double factor, int64_t now_ms)
{
    struct submitter *submitter = accounts_named(negotiator->accounts, name, now_ms);
    if (factor > 0)
        accounts_set_factor(negotiator->accounts, submitter, factor);
    accounts_set_priority(negotiator->accounts, submitter, effective_priority / submitter->factor,
                          now_ms);
}

void snapshot_assume_steady(struct negotiator *negotiator, int64_t now_ms)
{
    waiting_sort(negotiator->waiting, &(int){INT_MAX}, now_ms);
    quotas_assume_steady(negotiator->quotas, now_ms);
}

GArray *snapshot_groups(struct negotiator *negotiator)
{
    const GPtrArray *groups = negotiator->groups->all;
    groups_allocate(negotiator->groups, negotiator->farm->weight.weight);
    GArray *reports = g_array_new(false, false, sizeof(struct group_report));
    for (size_t i = 0; i < groups->len; i++) {
        const struct group *group = groups->pdata[i];
        struct group_report report = {
            .name = group->label,
            .parent = group_above(group) ? group_above(group)->index : -1,
            .accept_surplus = group->settings->accept_surplus,
            .subtree_quota = group->subtree_quota,
            .quota = group->quota,
            .allocation = group->allocation,
            .usage = group->usage.weight,
            .matches = group->matches,
            .idle_jobs = group->idle.count,
        };
        g_array_append_val(reports, report);
    }
    return reports;
}

struct classad_table_statistics snapshot_statistics(const struct negotiator *negotiator)
{
    return classad_table_statistics(negotiator->farm->table);
}
