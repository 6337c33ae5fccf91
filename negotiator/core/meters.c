#include "negotiator/core/meters.h"

#include "classad/eval.h"
#include "common/config/text.h"

struct reading {
    double core_s;
    int64_t at_ms;
    double cores; /* the rate from then on */
};

struct meter {
    char *name;
    char *group;
    struct reading latest;
    bool is_unsaved;
};

struct meters {
    struct records records;
    GTree *by_name;
    GPtrArray *unsaved;
};

static int64_t hour_of(int64_t ms)
{
    return whole_seconds(ms) / USAGE_HOUR_S * USAGE_HOUR_S;
}

static double count_at(struct reading reading, int64_t at_ms)
{
    return reading.core_s + reading.cores * (double)(at_ms - reading.at_ms) / MS_PER_S;
}

static void key_of_reading(struct key *key, const char *name, uint64_t time_s)
{
    key_of_name(key, name);
    key_append_number(key, time_s);
}

static bool is_key_of(struct span key, const char *name)
{
    return key.length > strlen(name) && memcmp(key.bytes, name, strlen(name) + 1) == 0;
}

static struct reading reading_in(const struct classad *record)
{
    return (struct reading){classad_real_of(record, "CoreSeconds", 0),
                            classad_integer_of(record, "AtMs", 0),
                            classad_real_of(record, "Cores", 0)};
}

static void meter_destroy(void *arg)
{
    struct meter *meter = arg;
    g_free(meter->name);
    g_free(meter->group);
    g_free(meter);
}

static struct meter *add_meter(struct meters *meters, const char *name, const char *group)
{
    struct meter *meter = g_new(struct meter, 1);
    *meter = (struct meter){.name = g_strdup(name), .group = g_strdup(group)};
    g_tree_insert(meters->by_name, meter->name, meter);
    return meter;
}

struct loading {
    struct meters *meters;
    const struct meter *found;
};

static enum visit load_meter(void *arg, struct span key, struct classad *record,
                             UNUSED struct error *err)
{
    struct loading *loading = arg;
    g_autofree char *name = g_strndup(key.bytes, key.length);
    struct meter *meter = add_meter(loading->meters, name, classad_string_of(record, "Group", ""));
    meter->latest = reading_in(record);
    meter->latest.cores = 0;
    loading->found = meter;
    return VISIT_STOP;
}

/* Goes backwards from each submitter's last reading straight to the previous submitter's. */
static bool load(struct meters *meters, struct error *err)
{
    struct key before = {.length = 0};
    for (;;) {
        struct loading loading = {.meters = meters};
        struct records_scan scan = {STORE_USAGE, key_span(&before), true, load_meter, &loading};
        if (!records_scan(&meters->records, &scan, err))
            return false;
        if (!loading.found)
            return true;
        key_of_name(&before, loading.found->name);
    }
}

struct meters *meters_create(struct records records, struct error *err)
{
    struct meters *meters = g_new(struct meters, 1);
    *meters = (struct meters){
        records, g_tree_new_full(text_compare_keys, NULL, NULL, meter_destroy), g_ptr_array_new()};
    if (!load(meters, err))
        g_clear_pointer(&meters, meters_destroy);
    return meters;
}

void meters_destroy(struct meters *meters)
{
    if (!meters)
        return;
    g_tree_unref(meters->by_name);
    g_ptr_array_unref(meters->unsaved);
    g_free(meters);
}

struct pruning {
    const struct records *records;
    const struct meter *meter;
    struct key previous;
    int seen;
};

/* The last reading before the limit stays, since the count at the limit follows from it. Two go
 * for each that comes, so that a backlog shrinks. */
static bool prune_reading(void *arg, struct span key, UNUSED struct span value)
{
    struct pruning *pruning = arg;
    int64_t limit_s = hour_of(pruning->meter->latest.at_ms) - USAGE_KEPT_S;
    if (!is_key_of(key, pruning->meter->name) || (int64_t)key_number(key) >= limit_s)
        return false;
    if (pruning->seen++ > 0)
        records_delete(pruning->records, STORE_USAGE, &pruning->previous);
    key_of_reading(&pruning->previous, pruning->meter->name, key_number(key));
    return pruning->seen <= 2;
}

/* What cannot be read now is left for the next hour. */
static void prune(const struct meters *meters, const struct meter *meter)
{
    struct pruning pruning = {.records = &meters->records, .meter = meter};
    struct key first;
    key_of_name(&first, meter->name);
    struct error ignored;
    struct store *store = meters->records.store;
    store->scan(store,
                &(struct store_scan){STORE_USAGE, key_span(&first), false, prune_reading, &pruning},
                &ignored);
}

static void store_reading(const struct meters *meters, const struct meter *meter)
{
    OWNED(classad) *record = classad_create(meters->records.context);
    classad_set_string(record, "Group", meter->group);
    classad_set_real(record, "CoreSeconds", meter->latest.core_s);
    classad_set_integer(record, "AtMs", meter->latest.at_ms);
    classad_set_real(record, "Cores", meter->latest.cores);
    struct key key;
    key_of_reading(&key, meter->name, (uint64_t)hour_of(meter->latest.at_ms));
    records_put(&meters->records, STORE_USAGE, &key, record);
}

static struct meter *meter_of(struct meters *meters, const struct submitter *submitter)
{
    const char *group = submitter->principal->group->settings->name;
    struct meter *meter = g_tree_lookup(meters->by_name, submitter->name);
    if (!meter)
        return add_meter(meters, submitter->name, group);
    if (!g_str_equal(meter->group, group)) {
        g_free(meter->group);
        meter->group = g_strdup(group);
    }
    return meter;
}

void meters_change(struct meters *meters, const struct submitter *submitter, double cores,
                   int64_t now_ms)
{
    if (!meters->records.store)
        return;
    struct meter *meter = meter_of(meters, submitter);
    struct reading before = meter->latest;
    int64_t at_ms = MAX(now_ms, before.at_ms);
    meter->latest = (struct reading){count_at(before, at_ms), at_ms, before.cores + cores};
    if (hour_of(at_ms) > hour_of(before.at_ms))
        prune(meters, meter);
    if (!meter->is_unsaved)
        g_ptr_array_add(meters->unsaved, meter);
    meter->is_unsaved = true;
}

void meters_resume(struct meters *meters, const struct submitter *submitter, double cores,
                   int64_t now_ms)
{
    const struct meter *meter = g_tree_lookup(meters->by_name, submitter->name);
    meters_change(meters, submitter, cores, meter ? meter->latest.at_ms : now_ms);
}

void meters_save(struct meters *meters)
{
    for (size_t i = 0; i < meters->unsaved->len; i++) {
        struct meter *meter = meters->unsaved->pdata[i];
        store_reading(meters, meter);
        meter->is_unsaved = false;
    }
    g_ptr_array_set_size(meters->unsaved, 0);
}

GTreeNode *meters_from(const struct meters *meters, const char *name)
{
    return g_tree_lower_bound(meters->by_name, name);
}

struct search {
    const char *name;
    struct reading found; /* stays zero before the submitter's first job */
};

static enum visit take_reading(void *arg, struct span key, struct classad *record,
                               UNUSED struct error *err)
{
    struct search *search = arg;
    if (is_key_of(key, search->name))
        search->found = reading_in(record);
    return VISIT_STOP;
}

/* Each time is a whole hour, or else not before the meter's last change. */
static bool read_meter(const struct meters *meters, const struct meter *meter, int64_t at_ms,
                       double *core_s, struct error *err)
{
    struct search search = {.name = meter->name};
    if (at_ms >= meter->latest.at_ms) {
        search.found = meter->latest;
    } else if (at_ms > 0) {
        struct key key;
        key_of_reading(&key, meter->name, (uint64_t)whole_seconds(at_ms - 1));
        struct records_scan scan = {STORE_USAGE, key_span(&key), true, take_reading, &search};
        if (!records_scan(&meters->records, &scan, err))
            return false;
    }
    *core_s = count_at(search.found, at_ms);
    return true;
}

struct classad *meters_describe(const struct meters *meters, GTreeNode *node, struct period period,
                                int64_t now_ms, struct error *err)
{
    const struct meter *meter = g_tree_node_value(node);
    int64_t present_ms = MAX(now_ms, meter->latest.at_ms);
    int64_t since_ms = MIN(hour_of(period.since_s * MS_PER_S) * MS_PER_S, present_ms);
    int64_t until_ms = MIN(hour_of(period.until_s * MS_PER_S) * MS_PER_S, present_ms);
    double first = 0, last = 0;
    if (!read_meter(meters, meter, since_ms, &first, err) ||
        !read_meter(meters, meter, until_ms, &last, err))
        return NULL;

    size_t length = strlen(meter->group);
    bool is_prefixed = g_str_has_prefix(meter->name, meter->group) && meter->name[length] == '.';
    struct classad *ad = classad_create(meters->records.context);
    classad_set_string(ad, "MyType", "Usage");
    classad_set_string(ad, "Name", meter->name);
    classad_set_string(ad, "AccountingGroup", meter->group);
    classad_set_string(ad, "User", meter->name + (is_prefixed ? length + 1 : 0));
    classad_set_real(ad, "CoreHours", MAX(last - first, 0) / USAGE_HOUR_S);
    return ad;
}
