#include "tools/bundle/pool/reckoning.h"

#include <inttypes.h>

#include "common/alternatives.h"
#include "common/slot_ad.h"
#include "common/words.h"

#define JOB_ATTRIBUTES                                                                             \
    "ClusterId ProcId JobStatus NumJobStarts RemoteWallClockTime CpusProvisioned "                 \
    "GPUsProvisioned JobCurrentStartExecutingDate ExitBySignal ExitSignal ExitCode "               \
    "LastRemoteWallClockTime JobSuccessExitCode HoldReason RemoveReason MinHosts Alternatives "    \
    "RequestCpus RequestMemory "                                                                   \
    "RequestDisk RequestGPUs " SHAPE_DURATION_ATTRIBUTE
#define SLOT_ATTRIBUTES                                                                            \
    "Name Machine Cpus Memory Disk GPUs TotalSlotCpus TotalSlotMemory TotalSlotDisk "              \
    "TotalSlotGPUs " SLOT_DEADLINE_ATTRIBUTE

/* What a job has behind it. */
struct past {
    int64_t starts;
    double run_s;
    bool is_running;
};

struct reckoning {
    struct session *session;
    struct report *report;
    struct resource_kinds *kinds;
    int64_t start_s;
    struct job_id last_before; /* in the history */
    GHashTable *pasts;         /* by id, of the jobs that had started before */
    GHashTable *machines;      /* sets of the names of all that have joined */
    GHashTable *slots;
    struct room largest;
    int64_t end_s;
};

static struct words id_words(const struct classad *job)
{
    struct job_id id = job_id_of(job);
    return words_of("%d.%d", id.cluster, id.proc);
}

static struct past past_of(const struct classad *job)
{
    return (struct past){classad_integer_of(job, "NumJobStarts", 0),
                         classad_real_of(job, "RemoteWallClockTime", 0),
                         classad_integer_of(job, "JobStatus", 0) == JOB_RUNNING};
}

/* `constraint` may be NULL. */
static bool each_ad(struct reckoning *reckoning, enum query_subject subject, const char *constraint,
                    ad_visitor *visit, void *arg, struct error *err)
{
    struct session *session = reckoning->session;
    bool is_of_jobs = subject == QUERY_JOBS || subject == QUERY_HISTORY;
    AUTO_MESSAGE request = query_create(subject, is_of_jobs ? JOB_ATTRIBUTES : SLOT_ATTRIBUTES);
    return (!constraint ||
            selection_require(&request.query.selection, session->context, constraint, err)) &&
           session_each(session, &request, visit, arg, err);
}

static bool note_any(void *is_any, UNUSED const struct classad *ad)
{
    *(bool *)is_any = true;
    return false;
}

static bool note_id(void *id, const struct classad *job)
{
    *(struct job_id *)id = job_id_of(job);
    return false;
}

static bool note_past(void *arg, const struct classad *job)
{
    struct past past = past_of(job);
    g_hash_table_insert(((struct reckoning *)arg)->pasts, g_strdup(id_words(job).text),
                        g_memdup2(&past, sizeof past));
    return true;
}

static GHashTable *table_by_name(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

struct reckoning *reckoning_open(struct session *session, struct report *report, struct error *err)
{
    OWNED(reckoning) *reckoning = g_new(struct reckoning, 1);
    *reckoning = (struct reckoning){
        .session = session,
        .report = report,
        .kinds = resource_kinds_create(),
        .start_s = time(NULL),
        .pasts = table_by_name(),
        .machines = table_by_name(),
        .slots = table_by_name(),
        .largest.deadline_ms = NEVER,
    };
    bool has_read =
        each_ad(reckoning, QUERY_HISTORY, NULL, note_id, &reckoning->last_before, err) &&
        each_ad(reckoning, QUERY_JOBS, "NumJobStarts > 0", note_past, reckoning, err);
    return has_read ? g_steal_pointer(&reckoning) : NULL;
}

void reckoning_destroy(struct reckoning *reckoning)
{
    if (!reckoning)
        return;
    resource_kinds_destroy(reckoning->kinds);
    g_hash_table_unref(reckoning->pasts);
    g_hash_table_unref(reckoning->machines);
    g_hash_table_unref(reckoning->slots);
    g_free(reckoning);
}

/* The nodes */

static void add_capacity(struct reckoning *reckoning, const struct classad *slot)
{
    struct resources whole = slot_ad_resources(slot, reckoning->kinds);
    struct room *largest = &reckoning->largest;
    for (int i = 0; i < reckoning->kinds->count; i++) {
        whole.amount[i] =
            classad_integer_of(slot, reckoning->kinds->kind[i].total_slot, whole.amount[i]);
        largest->free.amount[i] = MAX(largest->free.amount[i], whole.amount[i]);
    }
    largest->deadline_ms = MIN(largest->deadline_ms, deadline_ms_in(slot, SLOT_DEADLINE_ATTRIBUTE));
    reckoning->report->capacity.of[MEASURE_CORES] += whole.amount[RESOURCE_CPUS];
    reckoning->report->capacity.of[MEASURE_GPUS] += whole.amount[RESOURCE_GPUS];
}

struct roll_call {
    struct reckoning *reckoning;
    GHashTable *present;
};

static bool note_slot(void *arg, const struct classad *slot)
{
    struct roll_call *call = arg;
    struct reckoning *reckoning = call->reckoning;
    const char *machine = classad_string_of(slot, "Machine", "");
    g_hash_table_insert(call->present, g_strdup(machine), NULL);
    reckoning->report->nodes += g_hash_table_insert(reckoning->machines, g_strdup(machine), NULL);
    if (g_hash_table_insert(reckoning->slots, g_strdup(classad_string_of(slot, "Name", "")), NULL))
        add_capacity(reckoning, slot);
    return true;
}

bool reckoning_glance(struct reckoning *reckoning, struct glance *glance, struct error *err)
{
    g_autoptr(GHashTable) present = table_by_name();
    *glance = (struct glance){0};
    /* In this order, a job that starts and ends meanwhile cannot be missed by all. */
    bool has_read =
        each_ad(reckoning, QUERY_JOBS, "JobStatus == 1 || JobStatus == 2", note_any,
                &glance->has_work, err) &&
        each_ad(reckoning, QUERY_SLOTS, "State == \"Claimed\" || State == \"Preempting\"", note_any,
                &glance->has_claims, err) &&
        (glance->has_claims ||
         each_ad(reckoning, QUERY_JOBS, "JobStatus == 2", note_any, &glance->has_running, err)) &&
        each_ad(reckoning, QUERY_HISTORY, NULL, note_id, &glance->last, err) &&
        each_ad(reckoning, QUERY_PARENT_SLOTS, NULL, note_slot,
                &(struct roll_call){reckoning, present}, err);
    glance->has_running |= glance->has_claims;
    glance->nodes = g_hash_table_size(present);
    glance->is_closing = time(NULL) >= whole_seconds(reckoning->largest.deadline_ms);
    return has_read;
}

/* The jobs */

/* Of this allocation. */
static struct past doings_of(const struct reckoning *reckoning, const struct classad *job)
{
    struct past ours = past_of(job);
    const struct past *earlier = g_hash_table_lookup(reckoning->pasts, id_words(job).text);
    if (earlier) {
        ours.starts -= earlier->starts;
        ours.run_s -= earlier->run_s;
    }
    /* The run that a killed allocation left behind has been charged up to the end of its lease. */
    if (earlier && earlier->is_running)
        ours.run_s =
            ours.starts > ours.is_running ? classad_real_of(job, "LastRemoteWallClockTime", 0) : 0;
    int64_t since_s = classad_integer_of(job, "JobCurrentStartExecutingDate", 0);
    if (ours.is_running && ours.starts > 0 && since_s >= reckoning->start_s)
        ours.run_s += (double)MAX(reckoning->end_s - since_s, 0);
    return ours;
}

static void enter(const struct reckoning *reckoning, const struct classad *job,
                  enum task_outcome outcome, const char *cause)
{
    int64_t nodes = classad_integer_of(job, "MinHosts", 1);
    struct amounts taken = {
        .of = {
            [MEASURE_CORES] = nodes * classad_integer_of(job, "CpusProvisioned", 0),
            [MEASURE_GPUS] = nodes * classad_integer_of(job, "GPUsProvisioned", 0),
        }};
    report_use(reckoning->report, outcome == TASK_SET_ASIDE ? TASK_FAILED : outcome, taken,
               (int64_t)(doings_of(reckoning, job).run_s * MS_PER_S));
    report_task(reckoning->report, outcome, id_words(job).text, cause);
}

static bool enter_departed(void *arg, const struct classad *job)
{
    const struct reckoning *reckoning = arg;
    if (job_id_compare(job_id_of(job), reckoning->last_before) == 0)
        return false;
    int64_t code = classad_integer_of(job, "ExitCode", 0);
    if (classad_integer_of(job, "JobStatus", 0) == JOB_REMOVED)
        enter(reckoning, job, TASK_FAILED, classad_string_of(job, "RemoveReason", "was removed"));
    else if (classad_boolean_of(job, "ExitBySignal", false))
        enter(reckoning, job, TASK_FAILED,
              words_of("was killed by signal %" PRId64, classad_integer_of(job, "ExitSignal", 0))
                  .text);
    else
        enter(reckoning, job,
              code == classad_integer_of(job, "JobSuccessExitCode", 0) ? TASK_FINISHED
                                                                       : TASK_FAILED,
              words_of("exited with status %" PRId64, code).text);
    return true;
}

static enum task_obstacle obstacle_to_shape(const struct reckoning *reckoning,
                                            const struct classad *job)
{
    int64_t end_ms = reckoning->end_s * MS_PER_S, nodes = reckoning->report->nodes;
    struct shape shape;
    if (nodes == 0 || !shape_of_job(job, NULL, reckoning->kinds, end_ms, &shape, NULL))
        return TASK_NOT_REACHED;
    if (shape.nodes > nodes || !resources_fit(&shape.per_node, &reckoning->largest.free))
        return TASK_TOO_LARGE;
    return shape.duration_ms == 0 || shape_fits(&shape, &reckoning->largest, end_ms)
               ? TASK_NOT_REACHED
               : TASK_TOO_LONG;
}

/* A job is too large only if all its shapes are. */
static enum task_obstacle obstacle_to(const struct reckoning *reckoning, const struct classad *job)
{
    enum task_obstacle least = obstacle_to_shape(reckoning, job);
    for (int shape = 1; shape <= alternatives_count(job) && least != TASK_NOT_REACHED; shape++) {
        OWNED(classad) *view = alternatives_view(job, shape);
        enum task_obstacle obstacle = obstacle_to_shape(reckoning, view);
        least = obstacle == TASK_TOO_LARGE ? least : obstacle;
    }
    return least;
}

static bool enter_queued(void *arg, const struct classad *job)
{
    const struct reckoning *reckoning = arg;
    if (classad_integer_of(job, "JobStatus", 0) == JOB_HELD)
        enter(reckoning, job, TASK_SET_ASIDE, classad_string_of(job, "HoldReason", "is held"));
    else if (doings_of(reckoning, job).starts > 0)
        enter(reckoning, job, TASK_CUT_OFF, NULL);
    else
        reckoning->report->waiting[obstacle_to(reckoning, job)]++;
    return true;
}

bool reckoning_close(struct reckoning *reckoning, int64_t end_s, struct error *err)
{
    reckoning->end_s = end_s;
    return each_ad(reckoning, QUERY_HISTORY, NULL, enter_departed, reckoning, err) &&
           each_ad(reckoning, QUERY_JOBS, "JobStatus != 3 && JobStatus != 4", enter_queued,
                   reckoning, err);
}
