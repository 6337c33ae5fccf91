#include "tools/simulator/nodes.h"

#include <math.h>

#include "classad/eval.h"
#include "common/heap.h"
#include "common/nodes.h"
#include "negotiator/core/survey.h"
#include "tools/simulator/calendar.h"
#include "tools/simulator/payloads.h"

/* A run without a duration would never end if the policy never let a job finish. It gives up on one
 * that PREEMPT has evicted this often, that drains and other jobs have far more often, or that is
 * suspended for so long that a week has come round. */
enum {
    PREEMPTION_LIMIT = 10,
    ATTEMPT_LIMIT = 1000,
    SUSPENSION_LIMIT_MS = 8 * 24 * 3600 * MS_PER_S,
};

struct node {
    int index;
    struct startd *startd;
    struct depot *depot; /* NULL until a task's job runs there */
    int64_t work_ms;
    uint32_t place;
};

struct nodes {
    const struct simulation_setup *setup;
    struct negotiator *negotiator;
    struct population *population;
    struct workload *workload;
    struct node *all;
    size_t count;
    int64_t cores;
    bool open_ended;
    struct heap by_work; /* every node */
    GArray *calendar;
};

static bool works_sooner(const void *left, const void *right)
{
    const struct node *a = left, *b = right;
    return a->work_ms != b->work_ms ? a->work_ms < b->work_ms : a->index < b->index;
}

static const struct heap_order work_order = {works_sooner, offsetof(struct node, place)};

static peer_id peer_of(const struct node *node)
{
    return (peer_id)node->index + 1;
}

/* Each byte's part of the run is stretched by how far it has to come. */
static int64_t run_time_ms(const struct simulated_job *job)
{
    double bytes = 0, slowed_bytes = 0;
    for (int level = 0; job->has_reach && job->arrival.slowdown && level < LOCALITY_COUNT;
         level++) {
        bytes += (double)job->reach.bytes[level];
        slowed_bytes += (double)job->reach.bytes[level] * job->arrival.slowdown[level];
    }
    if (bytes == 0)
        return job->arrival.run_ms;
    return llround((double)whole_seconds(job->arrival.run_ms) * slowed_bytes / bytes) * MS_PER_S;
}

static struct resident *admit_tasks_job(struct nodes *nodes, const struct claim_message *claim,
                                        int64_t now_ms)
{
    struct resident *resident =
        population_adopt(nodes->population, claim->id.job, claim->job, now_ms);
    resident->job.group = survey_claim_group(nodes->negotiator, resident->id);
    resident->job.cpus = claim->portion.amount[RESOURCE_CPUS];
    resident->job.memory_mib = claim->portion.amount[RESOURCE_MEMORY];
    resident->attempt = claim->id.attempt;
    population_announce(nodes->population, resident);
    return resident;
}

static void plan_end(struct nodes *nodes, struct resident *resident, int64_t at_ms)
{
    resident->end_ms = at_ms;
    if (at_ms != NEVER)
        calendar_add(nodes->calendar, (struct ending){at_ms, resident->id});
}

static void run_job(struct nodes *nodes, struct node *node, const struct run_order *run,
                    int64_t now_ms)
{
    struct resident *resident = population_find(nodes->population, run->claim.id.job);
    if (!resident)
        resident = admit_tasks_job(nodes, &run->claim, now_ms);
    struct simulated_job *job = &resident->job;
    if (resident->attempt == 0 && nodes->workload->methods->left_queue)
        nodes->workload->methods->left_queue(nodes->workload, job->arrival.queue, true, now_ms);
    resident->attempt = run->claim.id.attempt;
    resident->identity = classad_retain(run->identity);
    job->has_reach = survey_claim_reach(nodes->negotiator, resident->id, &job->reach);
    resident->suspended = resident->preempted = resident->to_be_held = false;
    resident->payload = payload_create(nodes->setup, &run->claim, now_ms);
    plan_end(nodes, resident,
             resident->payload ? payload_due_ms(resident->payload) : now_ms + run_time_ms(job));
    if (resident->payload && !node->depot) {
        node->depot = depot_create(0);
        depot_connected(node->depot, now_ms);
    }

    job->first = (struct lodging){node->index, run->identity};
    job->nodes = job_node_count(run->claim.job);
    job->portion = run->claim.portion;
    job->weight = survey_claim_weight(nodes->negotiator, resident->id);
    job->started_ms = now_ms;
    job->saved_core_s = 0;
    population_start(nodes->population, resident);
    startd_job_started(node->startd, run->claim.id, NULL, now_ms);
}

/* NULL unless that attempt is still on its machine. */
static struct resident *find_running(const struct nodes *nodes, struct claim_id id)
{
    struct resident *resident = population_find(nodes->population, id.job);
    bool runs = resident && resident->identity && !resident->has_ended;
    return runs && resident->attempt == id.attempt ? resident : NULL;
}

static void lodging_clear(void *lodging)
{
    classad_release(((struct lodging *)lodging)->identity);
}

/* Node 0 has had its claim just before, and stands for the job. The others wait to be stopped. */
static void join_job(struct nodes *nodes, struct node *node, const struct run_order *run,
                     int64_t now_ms)
{
    struct resident *resident = find_running(nodes, run->claim.id);
    if (resident && !resident->job.others) {
        resident->job.others = g_array_new(false, false, sizeof(struct lodging));
        g_array_set_clear_func(resident->job.others, lodging_clear);
    }
    if (resident)
        g_array_append_vals(resident->job.others,
                            &(struct lodging){node->index, classad_retain(run->identity)}, 1);
    startd_job_started(node->startd, run->claim.id, NULL, now_ms);
}

/* The core turns an eviction into a hold if it meant one. Failure takes a job from the queue. */
static void end_job(struct nodes *nodes, struct resident *resident, enum job_fate fate,
                    int64_t now_ms)
{
    static const enum claim_outcome outcomes[] = {
        [FATE_COMPLETED] = CLAIM_EXITED,
        [FATE_EVICTED] = CLAIM_EVICTED,
        [FATE_HELD] = CLAIM_EVICTED,
        [FATE_ABANDONED] = CLAIM_FAILED,
    };
    struct startd *startd = nodes->all[resident->job.first.machine].startd;
    struct ended_message result = {
        {resident->id, resident->attempt}, now_ms, .outcome = outcomes[fate]};
    bool is_last = fate == FATE_ABANDONED || (fate == FATE_COMPLETED && nodes->open_ended &&
                                              resident->attempt >= ATTEMPT_LIMIT);
    if (resident->has_policy && is_last)
        survey_give_up_on(nodes->negotiator, resident->id);
    resident->has_ended = resident->has_policy && !is_last;
    resident->has_exited = fate == FATE_COMPLETED;
    if (!resident->has_ended)
        population_meet_fate(nodes->population, resident, fate, now_ms);
    startd_job_ended(startd, &result);
}

/* Only the negotiator can tell whether a job with a policy is done. */
static void hear_policy(struct nodes *nodes, struct job_id id, int64_t now_ms)
{
    struct resident *resident = population_find(nodes->population, id);
    if (!resident || !resident->has_ended || survey_job_is_claimed(nodes->negotiator, id))
        return;
    resident->has_ended = false;
    bool is_done = resident->has_exited && !survey_job_is_queued(nodes->negotiator, id);
    population_meet_fate(nodes->population, resident, is_done ? FATE_COMPLETED : FATE_EVICTED,
                         now_ms);
}

static void read_record(struct nodes *nodes, const struct record_order *record)
{
    struct resident *resident = find_running(nodes, record->id);
    if (!resident)
        return;
    resident->preempted = classad_get(record->identity, IDENTITY_PREEMPTED);
    resident->to_be_held = classad_get(record->identity, IDENTITY_HOLD_CODE);
}

static enum job_fate fate_of_signalled(const struct nodes *nodes, struct resident *resident)
{
    if (resident->to_be_held)
        return FATE_HELD;
    resident->preemptions += resident->preempted;
    bool hopeless = resident->preemptions >= PREEMPTION_LIMIT || resident->attempt >= ATTEMPT_LIMIT;
    return nodes->open_ended && hopeless ? FATE_ABANDONED : FATE_EVICTED;
}

static void set_suspended(struct nodes *nodes, struct resident *resident, bool suspended,
                          int64_t now_ms)
{
    if (suspended == resident->suspended)
        return;
    resident->suspended = suspended;
    if (suspended) {
        resident->left_ms = resident->end_ms == NEVER ? 0 : resident->end_ms - now_ms;
        resident->end_ms = nodes->open_ended ? now_ms + SUSPENSION_LIMIT_MS : NEVER;
    } else {
        resident->end_ms = now_ms + resident->left_ms;
    }
    if (resident->end_ms != NEVER)
        calendar_add(nodes->calendar, (struct ending){resident->end_ms, resident->id});
}

static void obey(struct nodes *nodes, struct node *node, enum startd_action_kind order,
                 struct claim_id id, int64_t now_ms)
{
    struct resident *resident = find_running(nodes, id);
    bool is_signal = order == STARTD_INTERRUPT || order == STARTD_KILL;
    if (!resident || resident->job.first.machine != node->index) {
        if (is_signal)
            startd_job_ended(node->startd,
                             &(struct ended_message){id, now_ms, .outcome = CLAIM_EVICTED});
    } else if (is_signal)
        end_job(nodes, resident, fate_of_signalled(nodes, resident), now_ms);
    else if (order == STARTD_SUSPEND || order == STARTD_CONTINUE)
        set_suspended(nodes, resident, order == STARTD_SUSPEND, now_ms);
}

static void reschedule(struct nodes *nodes, struct node *node)
{
    int64_t work_ms = startd_next_work_ms(node->startd);
    if (work_ms == node->work_ms)
        return;
    node->work_ms = work_ms;
    heap_update(&nodes->by_work, node);
}

static void tell_payload(struct nodes *nodes, struct ranges_message *answer, int64_t now_ms)
{
    struct resident *resident = find_running(nodes, answer->id);
    if (!resident)
        return;
    payload_hear(resident->payload, answer, now_ms);
    if (resident->end_ms == NEVER && !resident->suspended)
        plan_end(nodes, resident, payload_due_ms(resident->payload));
}

static void act_for_depot(struct nodes *nodes, struct node *node, int64_t now_ms)
{
    GArray *outbox = depot_outbox(node->depot);
    for (size_t i = 0; i < outbox->len; i++) {
        struct depot_letter *letter = &g_array_index(outbox, struct depot_letter, i);
        if (letter->is_for_pilot)
            tell_payload(nodes, &letter->message.ranges, now_ms);
        else
            negotiator_receive(nodes->negotiator, peer_of(node), &letter->message, now_ms);
    }
    g_array_set_size(outbox, 0);
}

/* False if that was its last work. */
static bool let_payload_work(struct nodes *nodes, struct node *node, struct resident *resident,
                             int64_t now_ms)
{
    bool goes_on = payload_work(resident->payload, node->depot, now_ms);
    resident->end_ms = NEVER;
    resident->job.saved_core_s = resident->job.portion.amount[RESOURCE_CPUS] *
                                 whole_seconds(now_ms - resident->job.started_ms);
    act_for_depot(nodes, node, now_ms);
    return goes_on;
}

/* Acting may add to the outbox, and so move it: only a message is used where it lies. */
static void act_for(struct nodes *nodes, struct node *node, int64_t now_ms)
{
    GArray *outbox = startd_outbox(node->startd);
    for (size_t i = 0; i < outbox->len; i++) {
        struct startd_action *action = &g_array_index(outbox, struct startd_action, i);
        if (action->kind == STARTD_SEND) {
            if (action->message.kind == MESSAGE_ENDED && node->depot) {
                depot_claim_ended(node->depot, action->message.ended.id);
                act_for_depot(nodes, node, now_ms);
            }
            negotiator_receive(nodes->negotiator, peer_of(node), &action->message, now_ms);
            if (action->message.kind == MESSAGE_ENDED)
                hear_policy(nodes, action->message.ended.id.job, now_ms);
        } else if (action->kind == STARTD_RUN) {
            struct run_order run = action->run;
            (job_node(run.claim.job) ? join_job : run_job)(nodes, node, &run, now_ms);
        } else if (action->kind == STARTD_RECORD) {
            read_record(nodes, &action->record);
        } else if (action->kind != STARTD_FORGET && action->kind != STARTD_LEASES &&
                   action->kind != STARTD_LEAVE) {
            obey(nodes, node, action->kind, action->id, now_ms);
        }
    }
    g_array_set_size(outbox, 0);
    reschedule(nodes, node);
}

void nodes_receive(struct nodes *nodes, struct letter *letter, int64_t now_ms)
{
    struct node *node = &nodes->all[letter->to - 1];
    if (letter->message.kind == MESSAGE_RANGES) {
        depot_hear_negotiator(node->depot, &letter->message.ranges, now_ms);
        act_for_depot(nodes, node, now_ms);
        return;
    }
    startd_receive(node->startd, &letter->message, now_ms);
    act_for(nodes, node, now_ms);
}

/* NULL if none will. Entries are passed over whose jobs were evicted or suspended since. */
static struct resident *next_to_end(struct nodes *nodes)
{
    for (const struct ending *ending; (ending = calendar_first(nodes->calendar));
         calendar_drop_first(nodes->calendar)) {
        struct resident *resident = population_find(nodes->population, ending->job);
        if (resident && resident->identity && resident->end_ms == ending->at_ms)
            return resident;
    }
    return NULL;
}

/* In order of time, since a startd may have been due within the second that has just gone by. */
void nodes_work(struct nodes *nodes, int64_t now_ms)
{
    for (;;) {
        struct resident *ending = next_to_end(nodes);
        struct node *node = heap_first(&nodes->by_work);
        if (ending && ending->end_ms <= MIN(node->work_ms, now_ms)) {
            node = &nodes->all[ending->job.first.machine];
            calendar_drop_first(nodes->calendar);
            if (ending->payload && !ending->suspended &&
                let_payload_work(nodes, node, ending, now_ms))
                continue;
            end_job(nodes, ending, ending->suspended ? FATE_ABANDONED : FATE_COMPLETED, now_ms);
        } else if (node->work_ms <= now_ms) {
            startd_work(node->startd, now_ms);
        } else {
            return;
        }
        act_for(nodes, node, now_ms);
    }
}

int64_t nodes_next_work_ms(struct nodes *nodes)
{
    const struct resident *ending = next_to_end(nodes);
    const struct node *working = heap_first(&nodes->by_work);
    return ending ? MIN(ending->end_ms, working->work_ms) : working->work_ms;
}

void nodes_start_clocks(struct nodes *nodes)
{
    for (struct node *node = nodes->all; node < nodes->all + nodes->count; node++) {
        startd_pause_updates(node->startd, false);
        reschedule(nodes, node);
    }
}

int64_t nodes_cores(const struct nodes *nodes)
{
    return nodes->cores;
}

static bool add_node(struct nodes *nodes, const struct startd_setup *setup, int64_t now_ms,
                     struct error *err)
{
    struct node *node = &nodes->all[nodes->count];
    *node = (struct node){(int)nodes->count, startd_create(setup, now_ms, err), .work_ms = NEVER};
    if (!node->startd)
        return error_wrap(err, NOWHERE, "on %s", setup->machine.name);
    nodes->count++;
    nodes->cores += setup->machine.total.amount[RESOURCE_CPUS];
    heap_add(&nodes->by_work, node);
    startd_pause_updates(node->startd, true);
    startd_keeper_ready(node->startd, now_ms, now_ms);
    negotiator_connected(nodes->negotiator, peer_of(node), setup->machine.name, ROLE_ADMINISTRATOR);
    startd_connected(node->startd, now_ms);
    act_for(nodes, node, now_ms);
    return true;
}

struct nodes *nodes_create(const struct simulation_setup *setup, struct negotiator *negotiator,
                           struct population *population, int64_t now_ms, struct error *err)
{
    struct nodes *nodes = g_new(struct nodes, 1);
    *nodes = (struct nodes){
        .setup = setup,
        .negotiator = negotiator,
        .population = population,
        .workload = setup->workload,
        .open_ended = setup->duration_ms == 0,
        .all = g_new(struct node, setup->machines->len),
        .by_work.order = &work_order,
        .calendar = g_array_new(false, false, sizeof(struct ending)),
    };
    for (size_t i = 0; i < setup->machines->len; i++) {
        struct startd_setup machine = {
            .kinds = setup->kinds,
            .settings = setup->startd,
            .machine = g_array_index(setup->machines, struct machine_description, i),
        };
        if (!add_node(nodes, &machine, now_ms, err)) {
            nodes_destroy(nodes);
            return NULL;
        }
    }
    return nodes;
}

void nodes_destroy(struct nodes *nodes)
{
    if (!nodes)
        return;
    for (size_t i = 0; i < nodes->count; i++) {
        startd_destroy(nodes->all[i].startd);
        depot_destroy(nodes->all[i].depot);
    }
    g_free(nodes->by_work.items);
    g_array_unref(nodes->calendar);
    g_free(nodes->all);
    g_free(nodes);
}
