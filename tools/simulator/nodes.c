#include "tools/simulator/nodes.h"

#include "classad/eval.h"
#include "common/heap.h"
#include "negotiator/core/survey.h"

struct node {
    int index;
    struct startd *startd;
    int64_t work_ms;
    uint32_t place;
};

struct nodes {
    struct negotiator *negotiator;
    struct population *population;
    struct workload *workload;
    struct node *all;
    size_t count;
    int64_t cores;
    struct heap by_work; /* every node */
    struct heap by_end;  /* the running jobs */
};

static bool works_sooner(const void *left, const void *right)
{
    const struct node *a = left, *b = right;
    return a->work_ms != b->work_ms ? a->work_ms < b->work_ms : a->index < b->index;
}

static bool ends_sooner(const void *left, const void *right)
{
    const struct resident *a = left, *b = right;
    return a->end_ms != b->end_ms ? a->end_ms < b->end_ms : job_id_compare(a->id, b->id) < 0;
}

static const struct heap_order work_order = {works_sooner, offsetof(struct node, place)};
static const struct heap_order end_order = {ends_sooner, offsetof(struct resident, place)};

static peer_id peer_of(const struct node *node)
{
    return (peer_id)node->index + 1;
}

static void run_job(struct nodes *nodes, struct node *node, const struct run_order *run,
                    int64_t now_ms)
{
    struct resident *resident = population_find(nodes->population, run->claim.id.job);
    struct simulated_job *job = &resident->job;
    if (resident->attempt == 0 && nodes->workload->methods->left_queue)
        nodes->workload->methods->left_queue(nodes->workload, job->arrival.queue, true, now_ms);
    resident->attempt = run->claim.id.attempt;
    resident->identity = classad_retain(run->identity);
    resident->end_ms = now_ms + job->arrival.run_ms;
    heap_add(&nodes->by_end, resident);

    job->machine = node->index;
    job->slot = classad_string_of(run->identity, "Name", "");
    job->portion = run->claim.portion;
    job->weight = survey_claim_weight(nodes->negotiator, resident->id);
    job->started_ms = now_ms;
    population_start(nodes->population, resident);
    startd_job_started(node->startd, run->claim.id, NULL, now_ms);
}

static void end_job(struct nodes *nodes, struct resident *resident, enum claim_outcome outcome,
                    int64_t now_ms)
{
    struct startd *startd = nodes->all[resident->job.machine].startd;
    struct ended_message result = {{resident->id, resident->attempt}, now_ms, .outcome = outcome};
    heap_remove(&nodes->by_end, resident);
    population_meet_fate(nodes->population, resident,
                         outcome == CLAIM_EXITED ? FATE_COMPLETED : FATE_EVICTED, now_ms);
    startd_job_ended(startd, &result);
}

static void stop_job(struct nodes *nodes, struct claim_id id, int64_t now_ms)
{
    struct resident *resident = population_find(nodes->population, id.job);
    if (resident && resident->identity && resident->attempt == id.attempt)
        end_job(nodes, resident, CLAIM_EVICTED, now_ms);
}

static void reschedule(struct nodes *nodes, struct node *node)
{
    int64_t work_ms = startd_next_work_ms(node->startd);
    if (work_ms == node->work_ms)
        return;
    node->work_ms = work_ms;
    heap_update(&nodes->by_work, node);
}

/* Acting may add to the outbox, and so move it: only a message is used where it lies. */
static void act_for(struct nodes *nodes, struct node *node, int64_t now_ms)
{
    GArray *outbox = startd_outbox(node->startd);
    for (size_t i = 0; i < outbox->len; i++) {
        struct startd_action *action = &g_array_index(outbox, struct startd_action, i);
        if (action->kind == STARTD_SEND) {
            negotiator_receive(nodes->negotiator, peer_of(node), &action->message, now_ms);
        } else if (action->kind == STARTD_RUN) {
            struct run_order run = action->run;
            run_job(nodes, node, &run, now_ms);
        } else if (action->kind == STARTD_INTERRUPT || action->kind == STARTD_KILL) {
            stop_job(nodes, action->id, now_ms);
        }
    }
    g_array_set_size(outbox, 0);
    reschedule(nodes, node);
}

void nodes_receive(struct nodes *nodes, struct letter *letter, int64_t now_ms)
{
    struct node *node = &nodes->all[letter->to - 1];
    startd_receive(node->startd, &letter->message, now_ms);
    act_for(nodes, node, now_ms);
}

void nodes_work(struct nodes *nodes, int64_t now_ms)
{
    for (struct resident *due; (due = heap_first(&nodes->by_end)) && due->end_ms <= now_ms;) {
        struct node *node = &nodes->all[due->job.machine];
        end_job(nodes, due, CLAIM_EXITED, now_ms);
        act_for(nodes, node, now_ms);
    }
    for (struct node *due; (due = heap_first(&nodes->by_work)) && due->work_ms <= now_ms;) {
        startd_work(due->startd, now_ms);
        act_for(nodes, due, now_ms);
    }
}

int64_t nodes_next_work_ms(const struct nodes *nodes)
{
    const struct resident *ending = heap_first(&nodes->by_end);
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
    negotiator_connected(nodes->negotiator, peer_of(node), setup->machine.name, true);
    startd_connected(node->startd, now_ms);
    act_for(nodes, node, now_ms);
    return true;
}

struct nodes *nodes_create(const struct simulation_setup *setup, struct negotiator *negotiator,
                           struct population *population, int64_t now_ms, struct error *err)
{
    struct nodes *nodes = g_new(struct nodes, 1);
    *nodes = (struct nodes){
        .negotiator = negotiator,
        .population = population,
        .workload = setup->workload,
        .all = g_new(struct node, setup->machines->len),
        .by_work.order = &work_order,
        .by_end.order = &end_order,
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
    for (size_t i = 0; i < nodes->count; i++)
        startd_destroy(nodes->all[i].startd);
    g_free(nodes->by_work.items);
    g_free(nodes->by_end.items);
    g_free(nodes->all);
    g_free(nodes);
}
