/* history.c: the jobs of a condor_history dump, each as it was when submitted. */
#include <math.h>

#include "classad/eval.h"
#include "common/config/text.h"
#include "tools/ad_file.h"
#include "tools/simulator/inputs/notation.h"
#include "tools/simulator/inputs/sieve.h"
#include "tools/simulator/inputs/source.h"

static const char not_as_submitted[] =
    /* Its course through the queue. */
    "JobStatus LastJobStatus EnteredCurrentStatus CompletionDate JobStartDate JobCurrent* "
    "JobLastStartDate FirstJobMatchDate JobFinishedHookDone JobRunCount ShadowBday ServerTime "
    "InitialWaitDuration NumJob* NumShadow* NumCkpts* NumHolds* NumVacates* NumRestarts "
    "NumSystemHolds NumPids Num*TransferStarts TotalSuspensions LastSuspensionTime LastHold* "
    "HoldReason* ReleaseReason LastReleaseReason RemoveReason Vacate* LastVacateTime AutoCluster* "
    /* Where it ran. */
    "Remote* LastRemote* LastMatch* LastRej* LastJobLeaseRenewal *ClaimId *ClaimIds Claimed* "
    "Startd* MachineAttr* MATCH_* *Provisioned Provisioned* Assigned* CurrentHosts OrigMaxHosts "
    "CondorScratchDir ExecuteDirWasEncrypted Locality DataBytes* LocalDataFiles SteeredRank "
    /* What it used, and how it ended. */
    "CpusUsage MemoryUsage DiskUsage GPUs*Usage ImageSize ResidentSetSize ProportionalSetSizeKb "
    "*_RAW ScratchDirFileCount Activation* Block* Recent* Bytes* Committed* Cumulative* "
    "StatsLifetime* Transfer*Stats Transfer*Started Transfer*Finished Transfer*Queued "
    "Transfer*FileCounts "
    "ExitBySignal ExitCode ExitReason ExitSignal ExitStatus JobCoreDumped TerminationPending ToE "
    /* What must not act a second time. */
    "OnExit* Periodic* LeaveJobInQueue UserLog DAGManNodesLog";

enum {
    UNIVERSE_SCHEDULER = 7,
    UNIVERSE_GRID = 9,
    UNIVERSE_LOCAL = 12,
};

struct past_job {
    int64_t queued_s;
    struct job_id id;
    int32_t run_s;
    int32_t wait_s; /* -1 if it is not known */
    struct classad *ad;
};

struct history {
    struct workload workload;
    GArray *jobs;
    guint taken;
};

struct reading {
    struct history *history;
    struct sieve *sieve;
    struct classad *model;   /* of the latest records, which differ little from it */
    struct classad *typical; /* what it leaves in a job, for theirs to stand on */
    bool computes_requests;  /* the model does */
};

static bool is_job(const struct classad *ad)
{
    const char *untyped = classad_get(ad, "ClusterId") || classad_get(ad, "QDate") ? "Job" : "";
    return text_same(classad_string_of(ad, "MyType", untyped), "Job");
}

/* 0 if the ad does not say. */
static int64_t first_start_s(const struct classad *ad)
{
    static const char *const dates[] = {"JobStartDate", "JobCurrentStartDate",
                                        "JobCurrentStartExecutingDate"};
    for (size_t i = 0; i < G_N_ELEMENTS(dates); i++) {
        int64_t date_s = classad_get(ad, dates[i]) ? classad_integer_of(ad, dates[i], 0) : 0;
        if (date_s > 0)
            return date_s;
    }
    return 0;
}

/* Fills in all of `job` but its ad, or else gives the reason why it cannot be replayed. */
static const char *measure(const struct classad *ad, struct past_job *job)
{
    int64_t universe = classad_integer_of(ad, "JobUniverse", 0);
    if (universe == UNIVERSE_SCHEDULER || universe == UNIVERSE_GRID || universe == UNIVERSE_LOCAL)
        return "ran outside the pool's slots";

    int64_t started_s = first_start_s(ad);
    double run_s = classad_real_of(ad, "RemoteWallClockTime", -1);
    bool ran_under_a_second =
        run_s == 0 && started_s && classad_integer_of(ad, "JobStatus", 0) == JOB_COMPLETED;
    if (run_s <= 0 && !ran_under_a_second && (run_s == 0 || !started_s))
        return "never ran";
    if (!(run_s >= 0 && run_s <= NOTATION_LONGEST_S))
        return "no usable RemoteWallClockTime";

    int64_t queued_s = classad_integer_of(ad, "QDate", -1);
    if (queued_s < 0 || queued_s > SOURCE_LATEST_S)
        return "no usable QDate";
    int64_t cluster = classad_integer_of(ad, "ClusterId", -1);
    int64_t proc = classad_integer_of(ad, "ProcId", 0);
    if (cluster < 0 || cluster > INT32_MAX || proc < 0 || proc > INT32_MAX)
        return "no usable job id";

    *job = (struct past_job){
        .queued_s = queued_s,
        .id = {(int32_t)cluster, (int32_t)proc},
        .run_s = (int32_t)MAX(lround(run_s), 1),
        .wait_s = started_s ? (int32_t)CLAMP(started_s - queued_s, 0, INT32_MAX) : -1,
    };
    return NULL;
}

/* Until a job has run, HTCondor takes these to be the size of its executable. */
static void reset_sizes(struct classad *fresh, const struct classad *past)
{
    static const char *const sizes[] = {"ImageSize", "DiskUsage"};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        if (classad_get(past, sizes[i]))
            classad_set_integer(fresh, sizes[i], classad_integer_of(past, "ExecutableSize", 1));
}

static bool is_computed_request(struct classad_attribute attribute)
{
    return attribute.expr && !classad_expr_literal(attribute.expr) &&
           text_after(attribute.name->text, "Request");
}

/* A request that has no value without the past run, such as MemoryUsage * 2, keeps its last. */
static void keep_requests(struct classad *fresh, const struct classad *past, bool only_its_own)
{
    for (struct classad_cursor at = {.ad = past, .own = only_its_own}; classad_next(&at);) {
        const struct classad_expr *expr = at.attribute.expr;
        if (!is_computed_request(at.attribute) ||
            classad_is_number(classad_eval(expr, (struct classad_env){.my = fresh})))
            continue;
        struct classad_value last = classad_eval(expr, (struct classad_env){.my = past});
        if (classad_is_number(last))
            classad_set_value(fresh, at.attribute.name->text, last);
    }
}

/* A declared duration bounds each run, but the replay lasts as long as all of them together. */
static void drop_outgrown_durations(struct classad *fresh, const struct classad *past)
{
    static const char *const durations[] = {"AllowedJobDuration", "AllowedExecuteDuration"};
    if (classad_integer_of(past, "NumJobStarts", 0) < 2)
        return;
    double run_s = classad_real_of(past, "RemoteWallClockTime", 0);
    for (size_t i = 0; i < G_N_ELEMENTS(durations); i++)
        if (classad_real_of(past, durations[i], run_s) < run_s)
            classad_remove(fresh, durations[i]);
}

static void supply_essentials(struct classad *job)
{
    if (!classad_get(job, "Requirements"))
        classad_set_boolean(job, "Requirements", true);
    if (!classad_get(job, "RequestCpus"))
        classad_set_integer(job, "RequestCpus", 1);
    if (!classad_string_of(job, "Owner", NULL)) {
        const char *user = classad_string_of(job, "User", "unknown");
        g_autofree char *owner = g_strndup(user, strcspn(user, "@"));
        classad_set_string(job, "Owner", owner);
    }
}

static void take_model(struct reading *reading, const struct classad *model)
{
    classad_release(reading->model);
    classad_release(reading->typical);
    reading->model = classad_retain(model);
    reading->typical = sieve_pass(reading->sieve, model);
    classad_set_integer(reading->typical, "JobStatus", JOB_IDLE);
    classad_set_integer(reading->typical, "NumJobStarts", 0);
    reading->computes_requests = false;
    for (struct classad_cursor at = {.ad = model}; classad_next(&at);)
        reading->computes_requests |= is_computed_request(at.attribute);
}

static struct classad *as_submitted(struct reading *reading, const struct classad *past)
{
    const struct classad *base = classad_base(past);
    if (!reading->model || (base && base != reading->model))
        take_model(reading, base ? base : past);
    OWNED(classad) *changes = base ? classad_retain(past) : classad_rebase(past, reading->model);
    struct classad *fresh = sieve_pass_own(reading->sieve, changes, reading->typical);
    supply_essentials(fresh);
    reset_sizes(fresh, past);
    keep_requests(fresh, past, !reading->computes_requests);
    drop_outgrown_durations(fresh, past);
    return fresh;
}

static bool add_job(void *arg, struct classad *ad, UNUSED struct origin at,
                    UNUSED struct error *err)
{
    struct reading *reading = arg;
    if (!is_job(ad))
        return true;
    struct past_job job;
    const char *obstacle = measure(ad, &job);
    if (obstacle) {
        source_skip(&reading->history->workload, obstacle);
        return true;
    }
    job.ad = as_submitted(reading, ad);
    g_array_append_val(reading->history->jobs, job);
    return true;
}

static const char *global_id(const struct past_job *job)
{
    const struct classad_expr *expr = classad_get(job->ad, "GlobalJobId");
    const struct classad_value *id = expr ? classad_expr_literal(expr) : NULL;
    return id && id->type == CLASSAD_STRING ? id->string->text : "";
}

/* 0 for two records of one job. Submit hosts number their jobs each for itself. */
static int compare_jobs(const struct past_job *a, const struct past_job *b)
{
    if (a->queued_s != b->queued_s)
        return a->queued_s < b->queued_s ? -1 : 1;
    int order = job_id_compare(a->id, b->id);
    return order ? order : strcmp(global_id(a), global_id(b));
}

/* Of one job's records, that with the longest run is the latest. */
static int compare_records(gconstpointer left, gconstpointer right)
{
    const struct past_job *a = left, *b = right;
    int order = compare_jobs(a, b);
    return order ? order : b->run_s - a->run_s;
}

static void put_in_order(struct history *history)
{
    g_array_sort(history->jobs, compare_records);
    struct past_job *jobs = (struct past_job *)history->jobs->data;
    guint kept = 0;
    for (guint i = 0; i < history->jobs->len; i++) {
        if (kept == 0 || compare_jobs(&jobs[kept - 1], &jobs[i]) != 0) {
            jobs[kept++] = jobs[i];
        } else {
            source_skip(&history->workload, "listed twice");
            classad_release(jobs[i].ad);
        }
    }
    g_array_set_size(history->jobs, kept);
}

static int64_t history_next_ms(const struct workload *workload)
{
    const struct history *history = (const struct history *)workload;
    if (history->taken == history->jobs->len)
        return NEVER;
    return g_array_index(history->jobs, struct past_job, history->taken).queued_s * MS_PER_S;
}

static bool history_take(struct workload *workload, UNUSED int64_t now_ms, struct arrival *arrival,
                         UNUSED struct error *err)
{
    struct history *history = (struct history *)workload;
    const struct past_job *job = &g_array_index(history->jobs, struct past_job, history->taken++);
    *arrival = (struct arrival){
        .id = job->id,
        .queue = -1,
        .ad = job->ad,
        .run_ms = (int64_t)job->run_s * MS_PER_S,
        .real_wait_ms = job->wait_s < 0 ? -1 : (int64_t)job->wait_s * MS_PER_S,
    };
    return true;
}

static void history_destroy(struct workload *workload)
{
    struct history *history = (struct history *)workload;
    for (guint i = history->taken; i < history->jobs->len; i++)
        classad_release(g_array_index(history->jobs, struct past_job, i).ad);
    g_array_unref(history->jobs);
    source_finish(workload);
    g_free(history);
}

struct workload *workload_from_history(struct classad_context *context, const char *path,
                                       struct error *err)
{
    static const struct workload_methods methods = {history_next_ms, history_take,
                                                    .destroy = history_destroy};
    struct history *history = g_new0(struct history, 1);
    source_init(&history->workload, &methods);
    history->jobs = g_array_new(false, false, sizeof(struct past_job));
    OWNED(workload) *workload = &history->workload;

    OWNED(sieve) *sieve = sieve_create(context, not_as_submitted);
    struct reading reading = {history, .sieve = sieve};
    bool read = ad_file_read(context, path, add_job, &reading, err) &&
                (history->jobs->len > 0 || source_fail_empty(workload, path, err));
    classad_release(reading.model);
    classad_release(reading.typical);
    if (!read)
        return NULL;
    put_in_order(history);
    workload->start_ms = history_next_ms(workload);
    workload->job_count = history->jobs->len;
    return g_steal_pointer(&workload);
}
