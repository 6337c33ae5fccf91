/* making.c: a task's jobs, from its template, as many as the work and the throttle allow.
 *
 * They are submitted as a user's would be, so the site's transforms, requirements and limits hold.
 */
#include <math.h>

#include "negotiator/core/tasks/inside.h"
#include "queue/submission.h"

enum {
    FULL_QUEUE_PAUSE_MS = 5000,
    ERRAND_MEMORY_MIB = 512,
    LEAST_DURATION_S = 60,
    JOBS_AT_ONCE = 500,
};

static void describe_task(const struct task *task, enum task_role role, struct classad *job)
{
    const struct task_spec *spec = task->is.spec;
    int64_t priority = task->is.progress.priority + (role != AS_ORDINARY);
    classad_set_integer(job, "JobPrio", CLAMP(priority, INT32_MIN, INT32_MAX));
    classad_set_string(job, "JobBatchName", classad_string_of(job, "JobBatchName", spec->name));
    classad_set_string(job, "TaskName", spec->name);
    classad_set_integer(job, "TaskId", task->is.id);
    classad_set_string(job, "TaskRole", task_role_names[role]);
    classad_set_string(job, "TaskDirectory", spec->directory);
    ad_set_strings(job, "TaskOutputs", spec->outputs, g_strv_length(spec->outputs));
    ad_set_strings(job, "TaskLogs", spec->logs, g_strv_length(spec->logs));
    classad_set_boolean(job, "TaskMerges", spec->merges);
    if (spec->experiment)
        classad_set_string(job, "TaskExperiment", spec->experiment);
    if (task->dataset)
        classad_set_string(job, "TaskDataset", task->dataset);
}

void making_require(struct classad *job, const char *text)
{
    OWNED(classad_expr) *more = classad_parse_builtin(classad_context_of(job), text);
    const struct classad_expr *own = classad_get(job, "Requirements");
    OWNED(classad_expr) *both = own ? classad_expr_chain(own, CLASSAD_CHAIN_AND, more) : NULL;
    if (both || !own)
        classad_set(job, "Requirements", both ? both : more);
}

/* Naming the lead time in its Requirements makes that part of the job's class, where a drain
 * looks for it. */
static void describe_worker(const struct task *task, struct classad *job)
{
    classad_set_boolean(job, "TaskDrawsRanges", true);
    classad_set_real(job, LEAD_TIME_ATTRIBUTE, task->is.spec->lead_s);
    if (!classad_get(job, "Evictable"))
        classad_set_boolean(job, "Evictable", true);
    making_require(job, "MY." LEAD_TIME_ATTRIBUTE " >= 0");
}

/* It says how long the least job would take, so that it can be lent room that is soon to go. Powers
 * of two keep jobs that are made at different times in one class. */
static void offer_duration(const struct task *task, enum task_role role, struct classad *job)
{
    double least_s = sizing_least_events(task, role) * sizing_event_s(task) * TIME_MARGIN;
    if (least_s <= 0 || task->shape.duration_ms > 0)
        return;
    double steps = ceil(log2(fmax((least_s + task->is.spec->base_s) / LEAST_DURATION_S, 1)));
    classad_set_integer(job, SHAPE_DURATION_ATTRIBUTE,
                        (int64_t)LEAST_DURATION_S << (int)fmin(steps, 24));
}

static void describe_needs(const struct task *task, enum task_role role, struct classad *job)
{
    const int64_t *usual = task->shape.per_node.amount;
    int64_t cores = role == AS_JUMBO ? task->is.spec->jumbo_cores : usual[RESOURCE_CPUS];
    int64_t memory_mib = sizing_memory_mib(task, cores);
    int64_t scratch_kib = sizing_scratch_kib(task, sizing_least_events(task, role));
    if (cores != usual[RESOURCE_CPUS])
        classad_set_integer(job, "RequestCpus", cores);
    if (memory_mib != usual[RESOURCE_MEMORY])
        classad_set_integer(job, "RequestMemory", memory_mib);
    if (scratch_kib > usual[RESOURCE_DISK])
        classad_set_integer(job, "RequestDisk", INT64_C(1) << g_bit_storage(scratch_kib - 1));
}

static void describe_errand(const struct task *task, enum task_role role, struct classad *job)
{
    const struct task_spec *spec = task->is.spec;
    classad_set_integer(job, "RequestCpus", 1);
    if (task->shape.per_node.amount[RESOURCE_GPUS] > 0)
        classad_set_integer(job, "RequestGPUs", 0);
    if (role == AS_MERGE && spec->merge_executable) {
        classad_set_string(job, "Cmd", spec->merge_executable);
        classad_set_string(job, "Arguments", spec->merge_arguments ? spec->merge_arguments : "");
        classad_remove(job, "Args");
        return;
    }
    classad_set_boolean(job, "TaskHasNoPayload", true);
    if (task->shape.per_node.amount[RESOURCE_MEMORY] > ERRAND_MEMORY_MIB)
        classad_set_integer(job, "RequestMemory", ERRAND_MEMORY_MIB);
}

struct classad *making_template(const struct task *task, enum task_role role)
{
    struct classad *job = classad_flatten(task->is.job);
    describe_task(task, role, job);
    if (!role_takes_units(role)) {
        describe_errand(task, role, job);
        return job;
    }
    describe_needs(task, role, job);
    if (task_draws_ranges(task))
        describe_worker(task, job);
    return job;
}

/* Queueing */

static int64_t room_in_queue(struct task *task, int64_t wanted, int64_t now_ms)
{
    struct tasks *tasks = task->tasks;
    const struct job_settings *site = tasks->queue->site;
    int64_t owners = site->max_per_owner - queue_count(tasks->queue, task_owner(&task->is), 0);
    int64_t room = MIN(owners, site->max_submitted - tasks->queue->size);
    if (room < wanted) {
        task_enlist(task, LIST_THROTTLED);
        tasks->unthrottle_ms = MIN(tasks->unthrottle_ms, now_ms + FULL_QUEUE_PAUSE_MS);
    }
    return MAX(MIN(MIN(wanted, room), site->max_per_submission), 0);
}

/* Returns the last of them; NULL if the site refuses them, which stops the task. */
static struct hand *queue_jobs(struct task *task, struct classad *shared, const GPtrArray *ads,
                               struct hand_record record, int64_t now_ms)
{
    struct tasks *tasks = task->tasks;
    struct submission *submission =
        submission_create(tasks->queue, task_owner(&task->is), tasks->farm->sample);
    struct error err;
    int32_t cluster = 0;
    bool is_sound = submission_new_cluster(submission, &cluster, &err) &&
                    submission_add(submission, cluster, shared, ads, now_ms, &err);
    g_autoptr(GPtrArray) jobs = is_sound ? submission_commit(submission, now_ms) : NULL;
    submission_destroy(submission);
    if (!jobs) {
        error_wrap(&err, NOWHERE, "its jobs are refused");
        task_halt(task, HALT_EXHAUSTED, err.cause);
        return NULL;
    }
    struct hand *hand = NULL;
    for (guint i = 0; i < jobs->len; i++) {
        struct job *job = jobs->pdata[i];
        hand = hand_add(task, job->id, record);
        hand_save(hand);
        claims_follow_status(tasks->claims, job);
    }
    return hand;
}

struct hand *making_one(struct task *task, struct classad *shared, struct hand_record record,
                        int64_t now_ms)
{
    if (room_in_queue(task, 1, now_ms) == 0)
        return NULL;
    g_autoptr(GPtrArray) ads = classad_array_create();
    g_ptr_array_add(ads, classad_create(task->tasks->farm->context));
    return queue_jobs(task, shared, ads, record, now_ms);
}

/* It will be cut from whatever is local to its place, but this draws it to a place that has some.
 */
static void hint_at_data(struct task *task, enum task_role role, struct classad *job)
{
    struct run ready;
    if (!ledger_find(&task->is.ledger, UNITS_READY, task->rover, &ready, NULL) &&
        !ledger_find(&task->is.ledger, UNITS_READY, task->rover = 0, &ready, NULL))
        return;
    ready = (struct run){.first = MAX(ready.first, task->rover), .count = 1};
    task->rover = ready.first + (int64_t)sizing_units_per_job(task, role);
    g_autoptr(GArray) runs = g_array_append_val(run_array_create(), ready);
    orders_name_data(task, runs, job);
}

static void make_blanks(struct task *task, enum task_role role, int64_t count, int64_t now_ms)
{
    count = room_in_queue(task, MIN(count, JOBS_AT_ONCE), now_ms);
    if (count == 0)
        return;
    OWNED(classad) *shared = making_template(task, role);
    if (!task_draws_ranges(task) && role == AS_ORDINARY)
        offer_duration(task, role, shared);
    g_autoptr(GPtrArray) ads = classad_array_create();
    while (ads->len < count) {
        struct classad *own = classad_create(task->tasks->farm->context);
        if (task->is.progress.has_replicas && role == AS_ORDINARY && !task_draws_ranges(task))
            hint_at_data(task, role, own);
        g_ptr_array_add(ads, own);
    }
    queue_jobs(task, shared, ads, (struct hand_record){.role = role}, now_ms);
}

/* How many */

static int64_t jobs_for(int64_t units, double units_per_job)
{
    return (int64_t)ceil((double)MAX(units, 0) / units_per_job);
}

/* Running workers will draw more, so only slices that have none call for a job. Those before the
 * cursor are not known, but each has a run of its own. */
static int64_t slices_wanted(const struct task *task)
{
    const struct ledger *ledger = &task->is.ledger;
    int64_t ready = ledger->units[UNITS_READY],
            ahead = task->is.progress.units - task->is.progress.cursor;
    double slice = (double)task->is.spec->events_per_job;
    int64_t unserved = MAX(jobs_for(ready, slice), ledger->runs[UNITS_READY]) -
                       task->count[AS_ORDINARY][HAND_RUNNING];
    int64_t untouched = jobs_for(MIN(ahead, ready), slice);
    return MAX(unserved, untouched);
}

static bool is_cutting(const struct task *task)
{
    const struct task_progress *progress = &task->is.progress;
    return (progress->state == TASK_SCOUTING || progress->state == TASK_RUNNING) &&
           progress->halt == HALT_NONE && intake_allows_work(task);
}

/* How many more jobs the ready units would keep busy. */
static int64_t jobs_wanted(const struct task *task, enum task_role role)
{
    int64_t ready = task->is.ledger.units[UNITS_READY];
    if (!is_cutting(task) || ready == 0 ||
        (role == AS_SCOUT) != (task->is.progress.state == TASK_SCOUTING))
        return 0;
    if (role == AS_JUMBO)
        return MAX(task->is.spec->jumbo_jobs - task->count[AS_JUMBO][HAND_RUNNING], 0);
    if (role == AS_ORDINARY && task_draws_ranges(task))
        return slices_wanted(task);
    int64_t jobs = jobs_for(ready, sizing_units_per_job(task, role));
    int64_t most = role == AS_SCOUT ? scouting_wanted(task) : INT64_MAX;
    return MIN(jobs, most);
}

int64_t making_share(const struct task *task)
{
    return MAX(task->crowd->throttle.waiting / MAX(task->crowd->tasks, 1), 1);
}

static void count_in_crowd(struct task *task)
{
    bool belongs = is_cutting(task) && task->is.ledger.units[UNITS_READY] > 0;
    if (belongs == task->is_in_crowd)
        return;
    task->is_in_crowd = belongs;
    task->crowd->tasks += belongs ? 1 : -1;
    EACH_TASK(other, task->tasks)
        if (other->is_in_crowd && other->crowd == task->crowd && other != task)
            task_enlist(other, LIST_STIRRED);
}

static void withdraw_blanks(struct task *task, enum task_role role, int64_t count, int64_t now_ms)
{
    for (GList *link = task->hands.tail, *previous; link && count > 0; link = previous) {
        struct hand *hand = link->data;
        previous = link->prev;
        if (hand->phase == HAND_BLANK && hand->is.role == role) {
            hand_withdraw(hand, "its task has no work for it", now_ms);
            count--;
        }
    }
}

static int64_t room_in_group(struct task *task, int64_t wanted)
{
    int64_t room = MAX(task->crowd->throttle.all - task->crowd->jobs, 0);
    if (room < wanted)
        task_enlist(task, LIST_THROTTLED);
    return MIN(room, wanted);
}

/* Jobs are made once half are gone, so that many share a cluster. Returns how many are not made. */
static int64_t top_up_role(struct task *task, enum task_role role, int64_t now_ms)
{
    int64_t wanted = jobs_wanted(task, role), blanks = task->count[role][HAND_BLANK];
    int64_t share = making_share(task);
    int64_t target = MIN(wanted, MAX(share - task->count[role][HAND_BOUND], 0));
    if (blanks > MIN(2 * wanted, share))
        withdraw_blanks(task, role, blanks - MIN(wanted, share), now_ms);
    else if (blanks < target && 2 * blanks <= target)
        make_blanks(task, role, room_in_group(task, target - blanks), now_ms);
    return MAX(wanted - task->count[role][HAND_BLANK], 0);
}

static void count_as_demand(struct task *task, int64_t jobs, int64_t now_ms)
{
    jobs = MIN(jobs, task->crowd->throttle.all - task->crowd->jobs);
    double weight = jobs > 0 ? (double)jobs * farm_quote(task->tasks->farm, &task->shape.per_node,
                                                         task->is.job, now_ms)
                             : 0;
    if (task->uncut_weight > 0)
        tally_change(&task->group->uncut, task->uncut_weight, -1);
    if (weight > 0)
        tally_change(&task->group->uncut, weight, 1);
    task->uncut_weight = weight;
}

void making_top_up(struct task *task, int64_t now_ms)
{
    count_in_crowd(task);
    top_up_role(task, AS_SCOUT, now_ms);
    top_up_role(task, AS_JUMBO, now_ms);
    count_as_demand(task, top_up_role(task, AS_ORDINARY, now_ms), now_ms);
}

/* The last blank job is replaced at once, or the room that the task is due would go to others. */
void tasks_claim_began(struct tasks *tasks, struct job *job, int64_t now_ms)
{
    const struct hand *hand = hand_find(tasks, job->id);
    if (!hand)
        return;
    job->claim->duration_ms = shape_duration_ms(job->ad);
    if (hand->task->count[hand->is.role][HAND_BLANK] == 0)
        making_top_up(hand->task, now_ms);
}
