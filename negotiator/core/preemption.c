#include "negotiator/core/preemption.h"

#include "classad/eval.h"
#include "negotiator/core/toll.h"
#include "negotiator/core/victims.h"

/* Claims whose ads are made and judged in one review: some ten milliseconds' worth. */
enum {
    CLAIM_BUDGET = 4096,
    LEAST_LANE_BUDGET = 256,
};

/* On what grounds a lane's next job may evict. */
enum right {
    BY_RANK = 1 << 0,
    OF_GROUP_SHARE = 1 << 1, /* against groups beyond their allocations */
    OF_QUOTA = 1 << 2,       /* against groups beyond their quotas, too */
    OF_USER_SHARE = 1 << 3,  /* against its group's submitters, down to their shares */
    OF_FIRST_JOB = 1 << 4,   /* against those of them with a worse priority, even past that */
};

/* For one lane. */
struct hunt {
    struct preemption *preemption;
    struct farm *farm;
    const struct arrear *arrear;
    unsigned rights;
    struct classad *job; /* its first, with the Submitter attributes */
    int64_t now_ms;
    int budget;
    GArray *grounds;
};

/* A slot on which there is prey. */
struct ground {
    struct slot *slot;
    GArray *prey;
    struct resources room; /* that a job would take there */
    struct victims victims;
};

static bool priority_may_preempt(const struct farm *farm)
{
    const struct classad_value *literal =
        classad_expr_literal(farm->settings->negotiator.preemption_requirements);
    return !literal || classad_is_true(*literal);
}

bool preemption_is_possible(const struct farm *farm)
{
    return farm->settings->negotiator.consider_preemption &&
           (farm->slots_with_preferences > 0 || priority_may_preempt(farm));
}

/* Sets, for a `role` of "Remote", RemoteUserPrio and its kin. */
static void describe_user(struct classad *ad, const char *role, struct submitter *submitter,
                          const struct hunt *hunt)
{
    const struct group *group = submitter->group;
    const struct {
        const char *suffix;
        double number;
    } facts[] = {
        {"UserPrio",
         accounts_effective_priority(hunt->preemption->accounts, submitter, hunt->now_ms)},
        {"UserResourcesInUse", submitter->usage.weight},
        {"GroupResourcesInUse", group->usage.weight},
        {"GroupQuota", group->quota},
    };
    char name[64];
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        g_stpcpy(g_stpcpy(name, role), facts[i].suffix);
        classad_set_real(ad, name, facts[i].number);
    }
    static const char *const namings[] = {"Group", "NegotiatingGroup"};
    for (size_t i = 0; i < G_N_ELEMENTS(namings); i++) {
        g_stpcpy(g_stpcpy(name, role), namings[i]);
        if (group->parent || !classad_get(ad, name))
            classad_set_string(ad, name, group->settings->name);
    }
}

/* A job worsens its submitter's priority from its first second. If that were enough to lose one's
 * only job, those who take turns would never finish any. */
static bool yields_to_first_job(const struct hunt *hunt, struct submitter *owner)
{
    const struct accounts *accounts = hunt->preemption->accounts;
    return accounts_effective_priority(accounts, hunt->arrear->lane->submitter, hunt->now_ms) <
               accounts_effective_priority(accounts, owner, hunt->now_ms) &&
           (owner->usage.count > 1 || !submitter_has_saved(owner));
}

/* Whether the shares let the claim go. Sets `prey->excess` if they put a limit to that. */
static bool shares_allow(const struct hunt *hunt, struct prey *prey)
{
    const struct submitter *hunter = hunt->arrear->lane->submitter;
    struct submitter *owner = prey->claim->submitter;
    if (prey->claim->by_preemption || owner->principal == hunter->principal)
        return false;
    if (owner->group != hunter->group) {
        prey->excess = hunt->rights & OF_QUOTA ? &owner->group->surplus : &owner->group->excess;
        return hunt->rights & OF_GROUP_SHARE && *prey->excess > WEIGHT_TOLERANCE;
    }
    prey->excess = hunt->rights & OF_USER_SHARE ? &owner->excess : NULL;
    return owner->excess > WEIGHT_TOLERANCE &&
           (prey->excess || (hunt->rights & OF_FIRST_JOB && yields_to_first_job(hunt, owner)));
}

static double rank_in(const struct hunt *hunt, const struct classad *slot,
                      const struct classad *job)
{
    struct classad_env env = {slot, job, whole_seconds(hunt->now_ms)};
    return classad_number_or(classad_eval_attribute("Rank", env), 0);
}

static void judge(struct hunt *hunt, struct claim *claim, GArray *prey)
{
    const struct slot *slot = claim->slot;
    claim_record(claim);
    double gain = 0;
    if (slot->has_preferences) {
        gain = rank_in(hunt, slot->ad, hunt->job) - rank_in(hunt, slot->ad, claim->job->ad);
        hunt->budget--;
    }
    struct prey candidate = {.claim = claim};
    bool by_rank = gain > 0;
    if (!by_rank && !(gain == 0 && shares_allow(hunt, &candidate)))
        return;

    hunt->budget--;
    const struct negotiator_settings *settings = &hunt->farm->settings->negotiator;
    OWNED(classad) *ad = claim_slot_ad(claim, hunt->farm);
    describe_user(ad, "Remote", claim->submitter, hunt);
    classad_set_integer(ad, "TotalJobRunTime",
                        whole_seconds(hunt->now_ms - claim->since_ms) -
                            classad_integer_of(ad, "TotalJobSuspendTime", 0));
    struct classad_env env = {ad, hunt->job, whole_seconds(hunt->now_ms)};
    if (!by_rank && !classad_is_true(classad_eval(settings->preemption_requirements, env)))
        return;
    double rank = classad_number_or(classad_eval(settings->preemption_rank, env), 0);
    candidate.rank = isnan(rank) ? 0 : rank;
    g_array_append_val(prey, candidate);
}

/* What is free or about to be, less what is held for earlier jobs of the lane. */
static struct resources coming_free(const struct slot *slot)
{
    struct resources coming = slot_unclaimed(slot);
    EACH_CLAIM_ON(claim, slot)
        if (claim_is_leaving(claim) || claim->job->status != JOB_RUNNING)
            resources_add(&coming, claim->portion);
    return slot->hold && slot->hold->preempts ? resources_beyond(&coming, &slot->kept) : coming;
}

static bool is_within(const struct group *group, const struct group *branch)
{
    while (group && group != branch)
        group = group_above(group);
    return group;
}

/* What every cap above the job will allow it once the victims have gone. */
static double headroom_after(const struct lane *lane, const GArray *victims)
{
    double headroom = INFINITY;
    for (const struct group *group = lane->submitter->group; group; group = group->parent) {
        if (group->settings->accept_surplus)
            continue;
        double left =
            group->subtree_quota - group->subtree_usage.weight - group->subtree_promised.weight;
        for (guint i = 0; i < victims->len; i++) {
            const struct claim *claim = g_array_index(victims, struct prey, i).claim;
            left += is_within(claim->submitter->group, group) ? claim->weight : 0;
        }
        headroom = fmin(headroom, left);
    }
    return headroom;
}

static bool would_start(const struct hunt *hunt, const struct ground *ground)
{
    const struct lane *lane = hunt->arrear->lane;
    struct resources free = coming_free(ground->slot);
    struct debt *debt = lane_debt(lane);
    double headroom = headroom_after(lane, ground->victims.prey);
    headroom += debt && debt->promised > debt->preempting ? debt->weight : 0;
    for (guint i = 0; i < ground->victims.prey->len; i++) {
        const struct claim *claim = g_array_index(ground->victims.prey, struct prey, i).claim;
        resources_add(&free, claim->portion);
    }
    OWNED(classad) *then = classad_create_on(ground->slot->ad);
    slot_ad_set_resources(then, hunt->farm->kinds, &free);
    struct classad_env env = {lane->class->ad, then, whole_seconds(hunt->now_ms)};
    double weight = farm_price(hunt->farm, then, &ground->room, hunt->job, hunt->now_ms);
    return fmax(weight, lane->class->weight) <= headroom + WEIGHT_TOLERANCE &&
           classad_is_true(toll_eval(hunt->farm->toll, heap_first(&lane->jobs),
                                     classes_condition(hunt->preemption->classes), env,
                                     hunt->now_ms));
}

static void plan(const struct hunt *hunt, struct ground *ground)
{
    g_clear_pointer(&ground->victims.prey, g_array_unref);
    for (guint i = ground->prey->len; i-- > 0;)
        if (claim_is_leaving(g_array_index(ground->prey, struct prey, i).claim))
            g_array_remove_index(ground->prey, i);
    struct resources coming = coming_free(ground->slot);
    struct resources lacking = resources_beyond(&ground->room, &coming);
    ground->victims = victims_choose(ground->prey, &lacking);
    if (ground->victims.prey && !would_start(hunt, ground))
        g_clear_pointer(&ground->victims.prey, g_array_unref);
}

static void ground_clear(void *element)
{
    struct ground *ground = element;
    g_array_unref(ground->prey);
    g_clear_pointer(&ground->victims.prey, g_array_unref);
}

static bool is_open_to(const struct hunt *hunt, const struct slot *slot)
{
    return (!slot->partitionable || hunt->farm->settings->negotiator.allow_pslot_preemption) &&
           !slot->machine->drain && !slot->is_mustering &&
           (!slot->hold || !slot->hold->preempts ||
            slot->hold->debt == lane_debt(hunt->arrear->lane));
}

static void scout(struct hunt *hunt, struct slot *slot)
{
    struct shape shape;
    const struct resource_kinds *kinds = hunt->farm->kinds;
    g_autoptr(GArray) prey = g_array_new(false, false, sizeof(struct prey));
    farm_slot_ad(hunt->farm, slot);
    EACH_CLAIM_ON(claim, slot)
        if (!claim_is_leaving(claim) && !claim->member && claim->job->status == JOB_RUNNING &&
            claim->since_ms < hunt->now_ms) /* or a fickle Rank would stop the clock */
            judge(hunt, claim, prey);
    if (!prey->len || !shape_of_job(hunt->job, slot->ad, kinds, hunt->now_ms, &shape, NULL))
        return;
    struct ground ground = {
        .slot = slot,
        .prey = g_steal_pointer(&prey),
        .room = slot_ad_portion(slot->ad, hunt->job, kinds, &shape, &slot->total, hunt->now_ms),
    };
    plan(hunt, &ground);
    g_array_append_val(hunt->grounds, ground);
}

static void scout_farm(struct hunt *hunt)
{
    struct preemption *preemption = hunt->preemption;
    const struct lane *lane = hunt->arrear->lane;
    if (submitter_is_benched(lane->submitter, hunt->now_ms))
        return;
    struct classad_effort before = *hunt->farm->toll->effort;
    const struct classad_rows *homes =
        classes_homes(preemption->classes, lane->class, hunt->now_ms);
    toll_charge(hunt->farm->toll, heap_first(&lane->jobs), &before, hunt->now_ms);
    size_t row_count = hunt->farm->by_row->len, first = preemption->next_row;
    for (size_t i = 0; i < row_count && hunt->budget > 0; i++) {
        size_t row = (first + i) % row_count;
        if (classad_rows_has(homes, row) && is_open_to(hunt, hunt->farm->by_row->pdata[row]))
            scout(hunt, hunt->farm->by_row->pdata[row]);
        preemption->next_row = row + 1;
    }
}

/* An eviction elsewhere can spoil a plan, by using up its owner's excess. */
static struct ground *best_ground(const struct hunt *hunt)
{
    for (;;) {
        struct ground *best = NULL;
        for (guint i = 0; i < hunt->grounds->len; i++) {
            struct ground *ground = &g_array_index(hunt->grounds, struct ground, i);
            if (ground->victims.prey && (!best || victims_before(&ground->victims, &best->victims)))
                best = ground;
        }
        if (!best)
            return NULL;
        double weight = best->victims.weight;
        plan(hunt, best);
        if (best->victims.prey && best->victims.weight <= weight + WEIGHT_TOLERANCE)
            return best;
    }
}

static void count_as_leaving(const struct claim *claim)
{
    claim->submitter->excess -= claim->weight;
    claim->submitter->group->excess -= claim->weight;
    claim->submitter->group->surplus -= claim->weight;
}

static void evict(const struct hunt *hunt, struct ground *ground)
{
    struct debts *debts = hunt->preemption->debts;
    struct lane *lane = hunt->arrear->lane;
    struct slot *slot = ground->slot;
    if (slot->hold && !slot->hold->preempts)
        debts_release(debts, slot->hold);
    g_autofree char *reason = g_strdup_printf("preempted for a job of %s", lane->submitter->name);
    for (guint i = 0; i < ground->victims.prey->len; i++) {
        struct claim *claim = g_array_index(ground->victims.prey, struct prey, i).claim;
        claim_evict(claim, EVICT_RETIRING, reason, debts->outbox);
        count_as_leaving(claim);
    }
    note(hunt->preemption->notes, LOG_LEVEL_INFO, "on %s, %u jobs are %s", slot->name,
         ground->victims.prey->len, reason);
    debts_hold(debts, debts_open(debts, lane), slot, &ground->room, true);
    plan(hunt, ground);
}

static unsigned rights_by_share(const struct arrear *arrear, int64_t served)
{
    const struct submitter *submitter = arrear->lane->submitter;
    const struct group *group = submitter->group;
    double quota_left = group->quota - group->usage.weight - group->subtree_promised.weight;
    unsigned rights = 0;
    if (served < arrear->short_of)
        rights |= OF_GROUP_SHARE;
    if (rights && arrear->lane->class->weight <= quota_left + WEIGHT_TOLERANCE)
        rights |= OF_QUOTA;
    if (served < arrear->lastingly_short_of)
        rights |= OF_USER_SHARE;
    else if (served == 0 && arrear->is_first && submitter->usage.count == 0)
        rights |= OF_FIRST_JOB;
    return rights;
}

static unsigned rights_now(const struct hunt *hunt)
{
    const struct lane *lane = hunt->arrear->lane;
    int64_t served = lane_debt(lane) ? lane_debt(lane)->preempting : 0;
    if (served >= lane->jobs.count || lane->class->is_gang ||
        !concurrency_allows(hunt->preemption->debts->concurrency, lane->class->limits))
        return 0;
    return (hunt->farm->slots_with_preferences > 0 ? BY_RANK : 0) |
           (priority_may_preempt(hunt->farm) ? rights_by_share(hunt->arrear, served) : 0);
}

/* Returns whether it made any room. The prey was found under certain rights, so it stops when they
 * change. */
static bool serve(struct hunt *hunt, const struct arrear *arrear)
{
    hunt->arrear = arrear;
    hunt->rights = rights_now(hunt);
    if (!hunt->rights)
        return false;
    const struct job *first = heap_first(&arrear->lane->jobs);
    OWNED(classad) *job = hunt->job = classad_create_on(first->ad);
    describe_user(job, "Submitter", arrear->lane->submitter, hunt);
    g_autoptr(GArray) grounds = hunt->grounds = g_array_new(false, false, sizeof(struct ground));
    g_array_set_clear_func(grounds, ground_clear);
    scout_farm(hunt);

    bool served = false;
    for (struct ground *ground; rights_now(hunt) == hunt->rights && (ground = best_ground(hunt));
         served = true)
        evict(hunt, ground);
    return served;
}

static void count_excess(const struct preemption *preemption)
{
    for (size_t i = 0; i < preemption->groups->all->len; i++) {
        struct group *group = preemption->groups->all->pdata[i];
        group->excess = group->usage.weight - group->allocation;
        group->surplus = group->usage.weight - fmin(group->allocation, group->quota);
        for (const GList *link = group->running.head; link; link = link->next) {
            struct submitter *submitter = link->data;
            submitter->excess = submitter->usage.weight - submitter->share;
            for (const GList *each = submitter->claims.head; each; each = each->next)
                if (claim_is_leaving(each->data))
                    count_as_leaving(each->data);
        }
    }
}

bool preemption_serve(struct preemption *preemption, const GArray *arrears, int64_t now_ms)
{
    count_excess(preemption);
    bool finished = true;
    int budget = CLAIM_BUDGET;
    for (guint i = 0; i < arrears->len && budget > 0; i++) {
        int allowed = MAX(budget / 2, LEAST_LANE_BUDGET);
        struct hunt hunt = {preemption, preemption->debts->farm, .now_ms = now_ms,
                            .budget = allowed};
        bool served = serve(&hunt, &g_array_index(arrears, struct arrear, i));
        budget -= allowed - hunt.budget;
        finished &= !served;
    }
    return finished;
}
