#include "negotiator/core/accounts.h"

#include <math.h>

#include "classad/eval.h"
#include "common/config/text.h"
#include "common/instant.h"

enum {
    LEAST_SWEEP_COUNT = 64
};

static const double LEAST_FACTOR = 1;

/* How long a stored account is kept for its past use alone. */
static const int64_t MEMORY_MS = INT64_C(30) * 24 * 3600 * MS_PER_S;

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

static struct submitter *add_submitter(struct accounts *accounts, const char *name, int64_t now_ms)
{
    struct group *group = groups_find(accounts->groups, name);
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

/* Leaves in `plain` the name that the account has, or would have. */
static struct submitter *look_up(const struct accounts *accounts, const char *name,
                                 char plain[KEY_NAME_LIMIT_BYTES + 1])
{
    size_t length = strcspn(name, "@");
    length = MIN(length, KEY_NAME_LIMIT_BYTES);
    memcpy(plain, name, length);
    plain[length] = '\0';
    struct submitter *submitter = g_tree_lookup(accounts->submitters, plain);
    if (submitter)
        return submitter;

    /* Another spelling of the group's name must not open another account. */
    const struct group *group = groups_find(accounts->groups, plain);
    if (group->parent)
        memcpy(plain, group->settings->name, strlen(group->settings->name));
    return g_tree_lookup(accounts->submitters, plain);
}

struct submitter *accounts_find(const struct accounts *accounts, const char *name)
{
    char plain[KEY_NAME_LIMIT_BYTES + 1];
    return look_up(accounts, name, plain);
}

struct submitter *accounts_named(struct accounts *accounts, const char *name, int64_t now_ms)
{
    char plain[KEY_NAME_LIMIT_BYTES + 1];
    struct submitter *submitter = look_up(accounts, name, plain);
    return submitter ? submitter : add_submitter(accounts, plain, now_ms);
}

GTreeNode *accounts_from(const struct accounts *accounts, const char *name)
{
    return g_tree_lower_bound(accounts->submitters, name);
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

static void add_past_use(struct submitter *submitter, int64_t now_ms)
{
    struct past_use *past = &submitter->past;
    double elapsed_s = (double)(now_ms - submitter->updated_ms) / MS_PER_S;
    past->job_s += (double)submitter->usage.count * elapsed_s;
    past->weight_s += submitter->usage.weight * elapsed_s;
    past->first_ms = past->first_ms ? past->first_ms : submitter->updated_ms;
    past->last_ms = now_ms;
}

static void catch_up(const struct accounts *accounts, struct submitter *submitter, int64_t now_ms)
{
    if (now_ms <= submitter->updated_ms)
        return;
    if (submitter->usage.count > 0)
        add_past_use(submitter, now_ms);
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
    submitter->factor_is_set = true;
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
    if (submitter->factor_is_set)
        classad_set_real(ad, "Factor", submitter->factor);
    classad_set_real(ad, "JobSeconds", submitter->past.job_s);
    classad_set_real(ad, "WeightSeconds", submitter->past.weight_s);
    classad_set_integer(ad, "FirstUsedMs", submitter->past.first_ms);
    classad_set_integer(ad, "LastUsedMs", submitter->past.last_ms);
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
    bool is_recent = accounts->records.store && submitter->past.last_ms > now_ms - MEMORY_MS;
    return !has_jobs(submitter) && !is_recent && !submitter->factor_is_set &&
           submitter->real_priority == BEST_REAL_PRIORITY;
}

static void forget(struct accounts *accounts, struct submitter *submitter)
{
    struct key key;
    key_of_name(&key, submitter->name);
    records_delete(&accounts->records, STORE_SUBMITTERS, &key);
    if (submitter->unsaved)
        g_ptr_array_remove(accounts->unsaved, submitter);
    g_tree_remove(accounts->submitters, submitter->name);
}

/* Forgets those whom a new account would describe as well. */
static void sweep(struct accounts *accounts, int64_t now_ms)
{
    g_autoptr(GPtrArray) doomed = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(accounts->submitters); node;
         node = g_tree_node_next(node))
        if (is_as_new(accounts, g_tree_node_value(node), now_ms))
            g_ptr_array_add(doomed, g_tree_node_value(node));
    for (size_t i = 0; i < doomed->len; i++)
        forget(accounts, doomed->pdata[i]);
    accounts->sweep_at_count = LEAST_SWEEP_COUNT + 2 * g_tree_nnodes(accounts->submitters);
}

static bool set_value(struct accounts *accounts, const struct adjust_message *adjust,
                      int64_t now_ms, struct error *err)
{
    bool is_factor = adjust->what == ADJUST_FACTOR;
    double least = is_factor ? LEAST_FACTOR : BEST_REAL_PRIORITY;
    if (adjust->value < least)
        return error_set(err, "a %s cannot be less than %g", is_factor ? "factor" : "priority",
                         least);
    struct submitter *submitter = accounts_named(accounts, adjust->name, now_ms);
    if (is_factor)
        accounts_set_factor(accounts, submitter, adjust->value);
    else
        accounts_set_priority(accounts, submitter, adjust->value, now_ms);
    return true;
}

static void reset_usage(struct accounts *accounts, struct submitter *submitter, int64_t now_ms)
{
    catch_up(accounts, submitter, now_ms);
    submitter->past = (struct past_use){.first_ms = now_ms, .last_ms = submitter->past.last_ms};
    note_change(accounts, submitter);
}

/* Jobs point to their submitter, so one that has some starts afresh in place. */
static void delete_account(struct accounts *accounts, struct submitter *submitter, int64_t now_ms)
{
    if (!has_jobs(submitter)) {
        forget(accounts, submitter);
        return;
    }
    submitter->factor = factor_in(accounts, submitter->group);
    submitter->factor_is_set = false;
    accounts_set_priority(accounts, submitter, BEST_REAL_PRIORITY, now_ms);
    submitter->past = (struct past_use){0};
}

bool accounts_adjust(struct accounts *accounts, const struct adjust_message *adjust, int64_t now_ms,
                     struct error *err)
{
    if (adjust->what == ADJUST_PRIORITY || adjust->what == ADJUST_FACTOR)
        return set_value(accounts, adjust, now_ms, err);
    struct submitter *submitter = accounts_find(accounts, adjust->name);
    if (!submitter)
        return error_set(err, "there is no record of a submitter %.200s", adjust->name);
    if (adjust->what == ADJUST_RESET_USAGE)
        reset_usage(accounts, submitter, now_ms);
    else
        delete_account(accounts, submitter, now_ms);
    return true;
}

struct classad *accounts_describe(const struct accounts *accounts, struct submitter *submitter,
                                  int64_t now_ms)
{
    struct classad *ad = classad_create(accounts->records.context);
    classad_set_real(ad, "Priority", accounts_effective_priority(accounts, submitter, now_ms));
    classad_set_real(ad, "RealPriority", submitter->real_priority);
    classad_set_real(ad, "PriorityFactor", submitter->factor);
    classad_set_string(ad, "MyType", "Accounting");
    classad_set_string(ad, "Name", submitter->name);
    classad_set_string(ad, "AccountingGroup", submitter->group->settings->name);
    classad_set_boolean(ad, "IsAccountingGroup", false);
    classad_set_boolean(ad, "HasJobs", has_jobs(submitter));
    classad_set_integer(ad, "ResourcesUsed", submitter->usage.count);
    classad_set_real(ad, "WeightedResourcesUsed", submitter->usage.weight);
    classad_set_real(ad, "AccumulatedUsage", submitter->past.job_s);
    classad_set_real(ad, "WeightedAccumulatedUsage", submitter->past.weight_s);
    classad_set_integer(ad, "BeginUsageTime", whole_seconds(submitter->past.first_ms));
    classad_set_integer(ad, "LastUsageTime", whole_seconds(submitter->past.last_ms));
    return ad;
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
    submitter->factor_is_set = classad_get(ad, "Factor");
    submitter->factor = classad_real_of(ad, "Factor", submitter->factor);
    submitter->past = (struct past_use){
        .job_s = classad_real_of(ad, "JobSeconds", 0),
        .weight_s = classad_real_of(ad, "WeightSeconds", 0),
        .first_ms = classad_integer_of(ad, "FirstUsedMs", 0),
        .last_ms = classad_integer_of(ad, "LastUsedMs", 0),
    };
    brief_stand_ins(submitter);
    return VISIT_NEXT;
}

struct accounts *accounts_create(const struct negotiator_settings *settings, struct groups *groups,
                                 struct records records, struct error *err)
{
    struct accounts *accounts = g_new(struct accounts, 1);
    *accounts = (struct accounts){
        .settings = settings,
        .groups = groups,
        .records = records,
        .submitters = g_tree_new_full(text_compare_keys, NULL, NULL, submitter_destroy),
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
