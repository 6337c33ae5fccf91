#include "negotiator/core/accounts.h"

#include <math.h>

#include "classad/eval.h"

enum {
    LEAST_SWEEP_COUNT = 64
};

struct accounts {
    const struct negotiator_settings *settings;
    struct groups *groups;
    struct records records;
    GTree *submitters; /* by name */
    GPtrArray *unsaved;
    int sweep_at_count;
};

static void submitter_destroy(void *doomed)
{
    struct submitter *submitter = doomed;
    g_free(submitter->stand_ins);
    g_free(submitter->name);
    g_free(submitter);
}

static void brief_stand_ins(const struct submitter *submitter)
{
    for (size_t i = 0; i < submitter->group->shapes->len; i++) {
        struct submitter *stand_in = &submitter->stand_ins[i];
        stand_in->factor = submitter->factor;
        stand_in->real_priority = submitter->real_priority;
        stand_in->updated_ms = submitter->updated_ms;
    }
}

static double factor_in(const struct accounts *accounts, const struct group *group)
{
    for (; group; group = group->parent)
        if (group->settings->priority_factor > 0)
            return group->settings->priority_factor;
    return accounts->settings->default_priority_factor;
}

static struct submitter *add_submitter(struct accounts *accounts, const char *name,
                                       struct group *group, int64_t now_ms)
{
    struct submitter *submitter = g_new(struct submitter, 1);
    *submitter = (struct submitter){
        .name = g_strdup(name),
        .group = group,
        .factor = factor_in(accounts, group),
        .real_priority = BEST_REAL_PRIORITY,
        .updated_ms = now_ms,
        .principal = submitter,
        .stand_ins = g_new(struct submitter, group->shapes->len),
    };
    for (size_t i = 0; i < group->shapes->len; i++)
        submitter->stand_ins[i] = (struct submitter){
            .name = submitter->name, .group = group->shapes->pdata[i], .principal = submitter};
    brief_stand_ins(submitter);
    g_tree_insert(accounts->submitters, submitter->name, submitter);
    return submitter;
}

struct submitter *accounts_named(struct accounts *accounts, const char *name, int64_t now_ms)
{
    char plain[KEY_NAME_LIMIT_BYTES + 1];
    g_strlcpy(plain, name, sizeof plain);
    plain[strcspn(plain, "@")] = '\0';
    struct submitter *submitter = g_tree_lookup(accounts->submitters, plain);
    if (submitter)
        return submitter;

    /* Another spelling of the group's name must not open another account. */
    struct group *group = groups_find(accounts->groups, plain);
    if (group->parent)
        memcpy(plain, group->settings->name, strlen(group->settings->name));
    submitter = g_tree_lookup(accounts->submitters, plain);
    return submitter ? submitter : add_submitter(accounts, plain, group, now_ms);
}

static struct submitter *principal_of(struct accounts *accounts, const struct classad *job,
                                      int64_t now_ms)
{
    const char *name = classad_string_of(job, "AccountingGroup", "");
    if (*name)
        return accounts_named(accounts, name, now_ms);
    g_autofree char *group = g_strdup(classad_string_of(job, "AcctGroup", NULL));
    const char *user = classad_string_of(job, "AcctGroupUser", NULL);
    if (!user)
        user = classad_string_of(job, "Owner", "");
    g_autofree char *joined = group ? g_strconcat(group, ".", user, NULL) : NULL;
    return accounts_named(accounts, joined ? joined : user, now_ms);
}

struct submitter *submitter_for_job(struct submitter *submitter, const struct classad *job,
                                    int64_t now_ms)
{
    if (!submitter->stand_ins)
        return submitter;
    return &submitter->stand_ins[group_shape_of(submitter->group, job, now_ms)];
}

struct submitter *accounts_of_job(struct accounts *accounts, const struct classad *job,
                                  int64_t now_ms)
{
    return submitter_for_job(principal_of(accounts, job, now_ms), job, now_ms);
}

static void catch_up(const struct accounts *accounts, struct submitter *submitter, int64_t now_ms)
{
    if (now_ms <= submitter->updated_ms)
        return;
    double halflives =
        (double)(now_ms - submitter->updated_ms) / (double)accounts->settings->priority_halflife_ms;
    double usage = submitter->usage.weight;
    submitter->real_priority =
        fmax(usage + (submitter->real_priority - usage) * exp2(-halflives), BEST_REAL_PRIORITY);
    submitter->updated_ms = now_ms;
    brief_stand_ins(submitter);
}

double accounts_effective_priority(const struct accounts *accounts, struct submitter *submitter,
                                   int64_t now_ms)
{
    catch_up(accounts, submitter->principal, now_ms);
    return submitter->real_priority * submitter->factor;
}

static void note_change(struct accounts *accounts, struct submitter *submitter)
{
    brief_stand_ins(submitter);
    if (!submitter->unsaved && accounts->records.store) {
        submitter->unsaved = true;
        g_ptr_array_add(accounts->unsaved, submitter);
    }
}

void accounts_charge(struct accounts *accounts, struct submitter *submitter, double weight,
                     int count, int64_t now_ms)
{
    struct submitter *principal = submitter->principal;
    catch_up(accounts, principal, now_ms);
    tally_change(&principal->usage, weight, count);
    if (submitter != principal)
        tally_change(&submitter->usage, weight, count);
    group_charge(submitter->group, weight, count);
    note_change(accounts, principal);
}

void accounts_set_factor(struct accounts *accounts, struct submitter *submitter, double factor)
{
    submitter->factor = factor;
    note_change(accounts, submitter);
}

void accounts_set_priority(struct accounts *accounts, struct submitter *submitter,
                           double real_priority, int64_t now_ms)
{
    catch_up(accounts, submitter, now_ms);
    submitter->real_priority = real_priority;
    note_change(accounts, submitter);
}

static void save(struct accounts *accounts, struct submitter *submitter)
{
    OWNED(classad) *ad = classad_create(accounts->records.context);
    classad_set_string(ad, "Name", submitter->name);
    classad_set_real(ad, "RealPriority", submitter->real_priority);
    classad_set_integer(ad, "UpdatedMs", submitter->updated_ms);
    struct key key;
    key_of_name(&key, submitter->name);
    records_put(&accounts->records, STORE_SUBMITTERS, &key, ad);
    submitter->unsaved = false;
}

static bool has_jobs(const struct submitter *submitter)
{
    for (size_t i = 0; i < submitter->group->shapes->len; i++)
        if (submitter->stand_ins[i].all_lanes.length > 0)
            return true;
    return submitter->usage.count > 0 || submitter->all_lanes.length > 0;
}

static bool is_as_new(const struct accounts *accounts, struct submitter *submitter, int64_t now_ms)
{
    catch_up(accounts, submitter, now_ms);
    return !has_jobs(submitter) && submitter->real_priority == BEST_REAL_PRIORITY &&
           submitter->factor == factor_in(accounts, submitter->group);
}

/* Forgets those whom a new account would describe as well. */
static void sweep(struct accounts *accounts, int64_t now_ms)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(accounts->submitters); node;
         node = g_tree_node_next(node))
        if (is_as_new(accounts, g_tree_node_value(node), now_ms))
            g_ptr_array_add(names, g_tree_node_key(node));
    for (size_t i = 0; i < names->len; i++) {
        struct key key;
        key_of_name(&key, names->pdata[i]);
        records_delete(&accounts->records, STORE_SUBMITTERS, &key);
        g_tree_remove(accounts->submitters, names->pdata[i]);
    }
    accounts->sweep_at_count = LEAST_SWEEP_COUNT + 2 * g_tree_nnodes(accounts->submitters);
}

void accounts_save(struct accounts *accounts, int64_t now_ms)
{
    for (size_t i = 0; i < accounts->unsaved->len; i++)
        save(accounts, accounts->unsaved->pdata[i]);
    g_ptr_array_set_size(accounts->unsaved, 0);
    if (g_tree_nnodes(accounts->submitters) >= accounts->sweep_at_count)
        sweep(accounts, now_ms);
}

static enum visit load(void *accounts, UNUSED struct span key, struct classad *ad,
                       UNUSED struct error *err)
{
    struct submitter *submitter = accounts_named(accounts, classad_string_of(ad, "Name", ""), 0);
    submitter->real_priority = classad_real_of(ad, "RealPriority", BEST_REAL_PRIORITY);
    submitter->updated_ms = classad_integer_of(ad, "UpdatedMs", 0);
    brief_stand_ins(submitter);
    return VISIT_NEXT;
}

static int compare_names(gconstpointer a, gconstpointer b, UNUSED void *arg)
{
    return strcmp(a, b);
}

struct accounts *accounts_create(const struct negotiator_settings *settings, struct groups *groups,
                                 struct records records, struct error *err)
{
    struct accounts *accounts = g_new(struct accounts, 1);
    *accounts = (struct accounts){
        .settings = settings,
        .groups = groups,
        .records = records,
        .submitters = g_tree_new_full(compare_names, NULL, NULL, submitter_destroy),
        .unsaved = g_ptr_array_new(),
        .sweep_at_count = LEAST_SWEEP_COUNT,
    };
    struct records_scan scan = {.table = STORE_SUBMITTERS, .visit = load, .arg = accounts};
    if (!records_scan(&records, &scan, err))
        g_clear_pointer(&accounts, accounts_destroy);
    return accounts;
}

void accounts_destroy(struct accounts *accounts)
{
    if (!accounts)
        return;
    g_tree_unref(accounts->submitters);
    g_ptr_array_unref(accounts->unsaved);
    g_free(accounts);
}
