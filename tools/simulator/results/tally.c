#include "tools/simulator/results/tally.h"

#include <stdlib.h>

#include "classad/eval.h"
#include "tools/simulator/results/account.h"
#include "tools/simulator/results/nearness.h"
#include "tools/simulator/results/series.h"
#include "tools/simulator/results/shapes.h"

struct group_tally {
    char *name;
    struct simulated_group group;
    int64_t busy_cores;
    struct series series;
};

struct tally {
    const struct workload *workload;
    struct results *results; /* in the making; a machine's `busy_share` is core-seconds till then */
    double farm_weight;
    struct hunger *hunger;
    struct account all;
    size_t counts[COHORT_KIND_COUNT];
    struct account *accounts[COHORT_KIND_COUNT];
    struct group_tally *groups;
    struct shape_range shapes[SHAPE_CLASS_COUNT];
    struct series idle[IDLE_CAUSE_COUNT];
    struct nearness nearness;
    struct histogram real_waits, simulated_waits, errors;
};

struct tally *tally_create(const struct workload *workload)
{
    struct tally *tally = g_new0(struct tally, 1);
    tally->workload = workload;
    tally->results = g_new0(struct results, 1);
    return tally;
}

void tally_destroy(struct tally *tally)
{
    if (!tally)
        return;
    for (int kind = 0; kind < COHORT_KIND_COUNT; kind++) {
        for (size_t i = 0; i < tally->counts[kind]; i++)
            account_clear(&tally->accounts[kind][i]);
        g_free(tally->accounts[kind]);
    }
    for (size_t i = 0; i < tally->counts[COHORT_GROUP]; i++)
        g_free(tally->groups[i].name);
    g_free(tally->groups);
    account_clear(&tally->all);
    histogram_clear(&tally->real_waits);
    histogram_clear(&tally->simulated_waits);
    histogram_clear(&tally->errors);
    hunger_destroy(tally->hunger);
    results_destroy(tally->results);
    g_free(tally);
}

static GArray *list_machines(const GArray *descriptions)
{
    GArray *machines = g_array_new(false, false, sizeof(struct machine_result));
    for (size_t i = 0; i < descriptions->len; i++) {
        const struct machine_description *description =
            &g_array_index(descriptions, struct machine_description, i);
        struct machine_result machine = {
            .name = g_strdup(description->name),
            .rack = g_strdup(classad_string_of(description->facts, "Rack", NULL)),
            .cores = description->total.amount[RESOURCE_CPUS],
        };
        g_array_append_val(machines, machine);
    }
    return machines;
}

static void on_began(void *arg, const struct simulated_farm *farm)
{
    struct tally *tally = arg;
    tally->results->start_s = whole_seconds(farm->start_ms);
    tally->results->cores = farm->cores;
    tally->results->machines = list_machines(farm->machines);
    tally->farm_weight = farm->weight;
    tally->counts[COHORT_GROUP] = farm->groups->len;
    tally->counts[COHORT_SHAPE] = SHAPE_CLASS_COUNT;
    tally->counts[COHORT_QUEUE] = tally->workload->queue_names->len;
    for (int kind = 0; kind < COHORT_KIND_COUNT; kind++)
        tally->accounts[kind] = g_new0(struct account, tally->counts[kind]);
    tally->hunger = hunger_create(farm, tally->counts[COHORT_QUEUE]);
    tally->groups = g_new0(struct group_tally, farm->groups->len);
    for (size_t i = 0; i < farm->groups->len; i++) {
        tally->groups[i].group = g_array_index(farm->groups, struct simulated_group, i);
        tally->groups[i].name = g_strdup(tally->groups[i].group.name);
    }
}

static int64_t elapsed_s(const struct tally *tally, int64_t now_ms)
{
    return whole_seconds(now_ms) - tally->results->start_s;
}

/* Those in which a job counts, up to a NULL. */
struct accounts {
    struct account *each[COHORT_KIND_COUNT + 2];
};

static struct accounts accounts_of(struct tally *tally, const struct simulated_job *job)
{
    int queue = job->arrival.queue;
    return (struct accounts){{
        &tally->all,
        &tally->accounts[COHORT_GROUP][job->group],
        &tally->accounts[COHORT_SHAPE][shape_class_of(job)],
        queue >= 0 ? &tally->accounts[COHORT_QUEUE][queue] : NULL,
    }};
}

static void count_running(struct tally *tally, const struct simulated_job *job, int64_t now_ms,
                          int change)
{
    struct group_tally *group = &tally->groups[job->group];
    series_extend(&group->series, elapsed_s(tally, now_ms), group->busy_cores);
    group->busy_cores += change * simulated_cores(job);
    hunger_count_running(tally->hunger, job, elapsed_s(tally, job->queued_ms), change);
}

static void end_wait(struct tally *tally, const struct simulated_job *job, int64_t now_ms)
{
    hunger_count_waiting(tally->hunger, job, elapsed_s(tally, job->queued_ms), -1);
    if (job->arrival.real_wait_ms < 0)
        return;
    int64_t real_s = whole_seconds(job->arrival.real_wait_ms);
    int64_t simulated_s = whole_seconds(now_ms - job->queued_ms);
    histogram_add(&tally->real_waits, real_s);
    histogram_add(&tally->simulated_waits, simulated_s);
    histogram_add(&tally->errors, llabs(simulated_s - real_s));
}

static void on_arrived(void *arg, const struct simulated_job *job)
{
    struct tally *tally = arg;
    struct accounts accounts = accounts_of(tally, job);
    for (struct account **account = accounts.each; *account; account++)
        (*account)->counts.arrived++;
    shape_range_include(&tally->shapes[shape_class_of(job)], job);
    hunger_count_waiting(tally->hunger, job, elapsed_s(tally, job->queued_ms), 1);
}

static void on_started(void *arg, const struct simulated_job *job)
{
    struct tally *tally = arg;
    struct accounts accounts = accounts_of(tally, job);
    for (struct account **account = accounts.each; *account; account++)
        account_start(*account, job);
    end_wait(tally, job, job->started_ms);
    count_running(tally, job, job->started_ms, 1);
    nearness_start(&tally->nearness, job, elapsed_s(tally, job->started_ms));
}

static void on_fate(void *arg, const struct simulated_job *job, enum job_fate fate, int64_t now_ms)
{
    struct tally *tally = arg;
    struct accounts accounts = accounts_of(tally, job);
    for (struct account **account = accounts.each; *account; account++)
        account_settle(*account, job, fate, now_ms);
    if (fate_ends_stay(fate)) {
        count_running(tally, job, now_ms, -1);
        nearness_end(&tally->nearness, job, elapsed_s(tally, now_ms));
        const struct lodging *lodging;
        for (guint node = 0; (lodging = simulated_lodging(job, node)); node++)
            g_array_index(tally->results->machines, struct machine_result, lodging->machine)
                .busy_share += (double)stay_core_s(job, now_ms) / job->nodes;
    }
    if (fate == FATE_EVICTED)
        hunger_count_waiting(tally->hunger, job, elapsed_s(tally, now_ms), 1);
    else if (fate == FATE_MISFIT || fate == FATE_DROPPED)
        hunger_count_waiting(tally->hunger, job, elapsed_s(tally, job->queued_ms), -1);
    else if (fate == FATE_WAITING)
        end_wait(tally, job, now_ms);
}

static void on_passed(void *arg, const struct stretch *stretch)
{
    struct tally *tally = arg;
    int64_t from_s = elapsed_s(tally, stretch->from_ms), to_s = elapsed_s(tally, stretch->to_ms);
    tally->results->duration_s = to_s;
    tally->results->busy_core_s += stretch->busy_cores * (to_s - from_s);
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        series_extend(&tally->idle[cause], to_s, stretch->idle_cores[cause]);
    hunger_pass(tally->hunger, from_s, to_s);
}

struct observer tally_observer(struct tally *tally)
{
    return (struct observer){on_began, on_arrived, on_started, on_fate, on_passed, tally};
}

static double fraction(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static double farm_weight_s(const struct tally *tally)
{
    return tally->farm_weight * (double)tally->results->duration_s;
}

static struct cohort cohort_of(const struct tally *tally, enum cohort_kind kind, size_t index,
                               char *name)
{
    return account_cohort(&tally->accounts[kind][index], name, farm_weight_s(tally),
                          hunger_longest_drought(tally->hunger, kind, index));
}

static GArray *list_groups(struct tally *tally)
{
    GArray *groups = g_array_new(false, false, sizeof(struct group_result));
    for (size_t i = 0; i < tally->counts[COHORT_GROUP]; i++) {
        struct group_tally *own = &tally->groups[i];
        series_extend(&own->series, tally->results->duration_s, own->busy_cores);
        struct group_result result = {
            .own = cohort_of(tally, COHORT_GROUP, i, g_strdup(own->name)),
            .parent = own->group.parent,
            .subtree_quota_share = fraction(own->group.quota, tally->farm_weight),
            .cores = series_means(&own->series),
        };
        result.own.quota_share = fraction(own->group.own_quota, tally->farm_weight);
        result.quota_cores = result.own.quota_share * (double)tally->results->cores;
        g_array_append_val(groups, result);
    }
    struct group_result *all = (struct group_result *)groups->data;
    for (size_t i = groups->len; i-- > 0;) {
        all[i].subtree_share += all[i].own.share;
        if (all[i].parent >= 0)
            all[all[i].parent].subtree_share += all[i].subtree_share;
    }
    return groups;
}

static GArray *list_shapes(const struct tally *tally)
{
    GArray *shapes = g_array_new(false, false, sizeof(struct cohort));
    for (size_t i = 0; i < SHAPE_CLASS_COUNT; i++) {
        if (!tally->shapes[i].seen)
            continue;
        struct cohort shape =
            cohort_of(tally, COHORT_SHAPE, i, shape_range_name(&tally->shapes[i]));
        g_array_append_val(shapes, shape);
    }
    return shapes;
}

static GArray *list_queues(const struct tally *tally)
{
    const GPtrArray *names = tally->workload->queue_names;
    GArray *queues = g_array_new(false, false, sizeof(struct cohort));
    for (size_t i = 0; i < names->len; i++) {
        struct cohort queue = cohort_of(tally, COHORT_QUEUE, i, g_strdup(names->pdata[i]));
        g_array_append_val(queues, queue);
    }
    return queues;
}

static GArray *list_skipped(const GArray *records)
{
    GArray *list = g_array_new(false, false, sizeof(struct skipped_result));
    for (size_t i = 0; i < records->len; i++) {
        const struct skipped *skipped = &g_array_index(records, struct skipped, i);
        struct skipped_result result = {skipped->reason, skipped->count};
        g_array_append_val(list, result);
    }
    return list;
}

static struct realism realism_of(const struct tally *tally)
{
    return (struct realism){
        .real = histogram_waits(&tally->real_waits),
        .simulated = histogram_waits(&tally->simulated_waits),
        .errors = histogram_waits(&tally->errors),
    };
}

static void finish_core_time(const struct tally *tally, struct results *results)
{
    results->step_s = MAX(tally->idle[0].step_s, 1);
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        results->idle_core_s[cause] = series_total_core_s(&tally->idle[cause]);
        results->idle_cores[cause] = series_means(&tally->idle[cause]);
    }
    for (size_t i = 0; i < results->machines->len; i++) {
        struct machine_result *machine =
            &g_array_index(results->machines, struct machine_result, i);
        machine->busy_share =
            fraction(machine->busy_share, (double)machine->cores * (double)results->duration_s);
    }
}

struct results *tally_results(struct tally *tally)
{
    struct results *results = tally->results;
    finish_core_time(tally, results);
    results->all =
        account_cohort(&tally->all, g_strdup("all"), farm_weight_s(tally), (struct drought){0});
    results->groups = list_groups(tally);
    results->shapes = list_shapes(tally);
    results->queues = list_queues(tally);
    results->skipped = list_skipped(tally->workload->skipped);
    results->realism = realism_of(tally);
    results->levels = nearness_levels(&tally->nearness, results->duration_s);
    return g_steal_pointer(&tally->results);
}
