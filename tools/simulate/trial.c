#include "tools/simulate/trial.h"

#include "classad/eval.h"
#include "common/config/macros.h"
#include "common/config/text.h"
#include "common/host.h"
#include "common/words.h"
#include "tools/simulate/files.h"
#include "tools/simulate/tasks.h"
#include "tools/simulator/dataset.h"
#include "tools/simulator/results/account.h"
#include "tools/simulator/results/tally.h"
#include "tools/trace.h"

/* Monday 1 January 2024, 00:00 UTC. A feeder has no time of its own, and runs must repeat. */
#define FEEDER_START_MS (INT64_C(1704067200) * MS_PER_S)

enum {
    NEGOTIATOR,
    STARTD,
    DEFRAG,
    DAEMON_COUNT,
};

static const struct {
    const char *subsystem;
    unsigned sections;
} daemons[DAEMON_COUNT] = {
    [NEGOTIATOR] = {"NEGOTIATOR", SETTINGS_NEGOTIATOR | SETTINGS_SLOTS},
    [STARTD] = {"STARTD", SETTINGS_STARTD | SETTINGS_SLOTS},
    [DEFRAG] = {"DEFRAG", SETTINGS_DEFRAG},
};

struct trial {
    const struct plan *plan;
    const struct variant *variant;
    struct progress *progress;
    struct classad_context *context;
    struct settings *settings[DAEMON_COUNT];
    bool is_repeat; /* with steering off; it leaves no trace, and has nothing new to warn of */
};

static struct config *load_config(const struct trial *trial, const char *subsystem,
                                  struct error *err)
{
    const struct variant *variant = trial->variant;
    struct config_request request = {variant->config_path, subsystem, trial->plan->warnings};
    OWNED(config) *config = config_load(&request, err);
    for (size_t i = 0; config && i < variant->overrides->len; i++)
        if (!config_override(config, variant->overrides->pdata[i], err))
            return NULL;
    return g_steal_pointer(&config);
}

/* A misspelt knob would otherwise pass for one that makes no difference. */
static void warn_of_unread_knobs(const struct variant *variant, struct config *const *configs)
{
    for (size_t i = 0; i < variant->overrides->len; i++) {
        const char *assignment = variant->overrides->pdata[i];
        g_autofree char *knob = text_trimmed(assignment, strcspn(assignment, "="));
        bool was_read = false;
        for (int daemon = 0; daemon < DAEMON_COUNT; daemon++)
            was_read |= config_was_read(configs[daemon], knob);
        if (!was_read)
            text_warn(config_origin(configs[0], knob), "the simulation does not read %s", knob);
    }
}

static bool load_settings(struct trial *trial, struct error *err)
{
    struct config *configs[DAEMON_COUNT] = {0};
    bool loaded = true;
    for (int i = 0; loaded && i < DAEMON_COUNT; i++) {
        configs[i] = load_config(trial, daemons[i].subsystem, err);
        if (configs[i])
            trial->settings[i] =
                settings_create(configs[i], daemons[i].sections, trial->context, err);
        loaded = trial->settings[i] != NULL;
    }
    if (loaded && !trial->is_repeat)
        warn_of_unread_knobs(trial->variant, configs);
    for (int i = 0; i < DAEMON_COUNT; i++)
        config_destroy(configs[i]);
    return loaded;
}

static struct trial *prepare(struct trial outline, struct error *err)
{
    struct trial *trial = g_memdup2(&outline, sizeof outline);
    trial->context = host_context_create(trial->plan->seed);
    if (!load_settings(trial, err))
        g_clear_pointer(&trial, trial_destroy);
    return trial;
}

struct trial *trial_create(const struct plan *plan, const struct variant *variant,
                           struct progress *progress, struct error *err)
{
    return prepare((struct trial){plan, variant, .progress = progress}, err);
}

void trial_destroy(struct trial *trial)
{
    if (!trial)
        return;
    for (int i = 0; i < DAEMON_COUNT; i++)
        settings_destroy(trial->settings[i]);
    classad_context_destroy(trial->context);
    g_free(trial);
}

static struct workload *open_workload(const struct trial *trial, struct error *err)
{
    const struct plan *plan = trial->plan;
    if (plan->workload_kind == WORKLOAD_NONE)
        return workload_of_nothing(FEEDER_START_MS);
    if (plan->workload_kind == WORKLOAD_HISTORY)
        return workload_from_history(trial->context, plan->workload_path, err);
    if (plan->workload_kind == WORKLOAD_SWF)
        return workload_from_swf(trial->context, plan->workload_path, err);
    return workload_from_feeder(trial->context, plan->workload_path, plan->seed, FEEDER_START_MS,
                                err);
}

/* With the listing's files, and those that the workload invents. */
static struct catalogue *open_catalogue(const struct plan *plan, const struct workload *workload,
                                        const GArray *machines, struct error *err)
{
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    if (plan->data_path && !catalogue_load(catalogue, plan->data_path, err))
        return NULL;
    for (guint i = 0; i < workload->datasets->len; i++)
        dataset_scatter(workload->datasets->pdata[i], machines, plan->seed, catalogue);
    return g_steal_pointer(&catalogue);
}

static bool has_group(const struct simulated_farm *farm, const char *name)
{
    for (size_t i = 0; i < farm->groups->len; i++)
        if (text_same(g_array_index(farm->groups, struct simulated_group, i).name, name))
            return true;
    return false;
}

struct queue_review {
    const GPtrArray *names;
    const struct remarks *warnings;
};

/* A misspelt queue would otherwise run quietly on another group's quota. Only the later rows of a
 * queue have a blank in their names. */
static void warn_of_stray_queues(void *arg, const struct simulated_farm *farm)
{
    const struct queue_review *review = arg;
    const GPtrArray *names = review->names;
    for (size_t i = 0; farm->groups->len > 1 && i < names->len; i++) {
        const char *name = names->pdata[i];
        if (!strchr(name, ' ') && !has_group(farm, name))
            remark(review->warnings, NOWHERE,
                   "the queue %s is not in GROUP_NAMES, and has no quota of its own", name);
    }
}

struct tracer {
    struct trace *trace;
    const GArray *machines;
};

static void trace_stay(void *arg, const struct simulated_job *job, enum job_fate fate,
                       int64_t now_ms)
{
    static const char *const outcomes[] = {[FATE_COMPLETED] = "completed",
                                           [FATE_EVICTED] = "evicted",
                                           [FATE_RUNNING] = "running",
                                           [FATE_HELD] = "held",
                                           [FATE_ABANDONED] = "evicted"};
    const struct tracer *tracer = arg;
    if (!fate_ends_stay(fate))
        return;
    struct stay stay = {
        .job = job->arrival.id,
        .owner = classad_string_of(job->arrival.ad, "Owner", ""),
        .portion = &job->portion,
        .start_s = whole_seconds(job->started_ms),
        .end_s = whole_seconds(now_ms),
        .outcome = outcomes[fate],
        .reach = job->has_reach ? &job->reach : NULL,
    };
    const struct lodging *lodging;
    for (guint node = 0; (lodging = simulated_lodging(job, node)); node++) {
        stay.machine =
            g_array_index(tracer->machines, struct machine_description, lodging->machine).name;
        stay.slot = classad_string_of(lodging->identity, "Name", "");
        trace_add(tracer->trace, &stay);
    }
}

static char *describe(const struct plan *plan, const struct results *results)
{
    g_autofree char *workload = g_path_get_basename(plan->workload_path);
    return g_strdup_printf("%s on %s with %s", workload,
                           count_words(results->machines->len, "machine").text,
                           count_words(results->cores, "core").text);
}

static struct results *observe(const struct trial *trial, struct simulation_setup setup,
                               struct error *err)
{
    const char *trace_path = trial->is_repeat ? NULL : trial->variant->trace_path;
    OWNED(trace) *trace = trace_path ? trace_create(trace_path, err) : NULL;
    if (trace_path && !trace)
        return NULL;
    OWNED(tally) *tally = tally_create(setup.workload);
    struct tracer tracer = {trace, setup.machines};
    struct queue_review review = {setup.workload->queue_names, trial->plan->warnings};
    const struct observer observers[] = {
        tally_observer(tally),
        progress_observer(trial->progress),
        {.began = trial->is_repeat ? NULL : warn_of_stray_queues, .arg = &review},
        {.met_fate = trace ? trace_stay : NULL, .arg = &tracer},
    };
    setup.observers = observers;
    setup.observer_count = G_N_ELEMENTS(observers);
    if (!simulation_run(&setup, err) || (trace && !trace_flush(trace, err)))
        return NULL;
    struct results *results = tally_results(tally);
    results->label = g_strdup(trial->variant->label);
    results->description = describe(trial->plan, results);
    return results;
}

static struct results *observe_with_tasks(const struct trial *trial, struct simulation_setup setup,
                                          struct error *err)
{
    OWNED(config) *config = load_config(trial, "SUBMIT", err);
    OWNED(settings) *settings =
        config ? settings_create(config, SETTINGS_HOST | SETTINGS_SUBMIT, trial->context, err)
               : NULL;
    OWNED(task_files) *files =
        settings ? task_files_read(trial->plan->task_paths, settings, trial->context, err) : NULL;
    if (!files)
        return NULL;
    task_files_offer(files, &setup);
    struct results *results = observe(trial, setup, err);
    if (results)
        results->tasks = task_files_results(files, results->start_s);
    return results;
}

static struct results *run_once(const struct trial *trial, struct error *err)
{
    const struct plan *plan = trial->plan;
    OWNED(resource_kinds) *kinds = resource_kinds_create();
    g_autoptr(GArray) machines = machines_read(trial->context, kinds, plan->machines_path, err);
    OWNED(workload) *workload = machines ? open_workload(trial, err) : NULL;
    OWNED(catalogue) *catalogue = workload ? open_catalogue(plan, workload, machines, err) : NULL;
    if (!catalogue)
        return NULL;
    trial->progress->elapsed_ms = trial->progress->ended_jobs = 0;
    trial->progress->duration_ms = plan->duration_ms;
    trial->progress->job_count = workload->job_count;
    struct simulation_setup setup = {
        .context = trial->context,
        .kinds = kinds,
        .negotiator = trial->settings[NEGOTIATOR],
        .startd = trial->settings[STARTD],
        .defrag = trial->settings[DEFRAG],
        .machines = machines,
        .catalogue = catalogue,
        .workload = workload,
        .duration_ms = plan->duration_ms,
    };
    return (plan->task_paths ? observe_with_tasks : observe)(trial, setup, err);
}

static bool wants_repeat(const struct trial *trial, const struct results *results)
{
    const struct plan *plan = trial->plan;
    if (!(plan->unsteered || plan->report_path) || results->levels->len == 0 ||
        !trial->settings[NEGOTIATOR]->negotiator.steering)
        return false;
    struct error err;
    if (files_check_rereadable(plan, &err))
        return true;
    text_warn((struct origin){.file = err.file},
              "a pipe cannot be read again, so the report lacks the run with steering off");
    return false;
}

/* In a context of its own, so that random() draws what it drew before. */
static struct results *run_unsteered(const struct trial *first, struct error *err)
{
    struct trial *repeat = prepare(
        (struct trial){first->plan, first->variant, first->progress, .is_repeat = true}, err);
    if (!repeat)
        return NULL;
    repeat->settings[NEGOTIATOR]->negotiator.steering = false;
    struct results *results = run_once(repeat, err);
    trial_destroy(repeat);
    return results;
}

struct results *trial_run(struct trial *trial, struct error *err)
{
    struct results *results = run_once(trial, err);
    if (!results || !wants_repeat(trial, results))
        return results;
    results->unsteered = run_unsteered(trial, err);
    if (!results->unsteered)
        g_clear_pointer(&results, results_destroy);
    return results;
}
