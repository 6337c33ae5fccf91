/* Within one second, croft-defrag looks, jobs end, then jobs arrive, then the negotiator works; and
 * that goes round until nobody has anything left to do. */
#include "tools/simulator/simulation.h"

#include "classad/eval.h"
#include "defrag/core/defrag.h"
#include "negotiator/core/snapshot.h"
#include "negotiator/core/survey.h"
#include "tools/simulator/nodes.h"

/* How long to wait on an empty farm for a policy that reads the clock: a week comes round in it. */
static const int64_t CALENDAR_MS = INT64_C(8) * 24 * 3600 * MS_PER_S;

static const double ROUNDING_WEIGHT = 1e-6;

struct simulation {
    const struct simulation_setup *setup;
    struct negotiator *negotiator;
    struct defrag *defrag;
    struct population population;
    struct nodes *nodes;
    int64_t now_ms;
    int64_t lively_ms; /* when a job last arrived or was running */
    bool clocks_run;
    bool time_matters;
};

/* It dials in after the last machine. */
static peer_id defrag_peer(const struct simulation *simulation)
{
    return simulation->setup->machines->len + 1;
}

static void hear_defrag(struct simulation *simulation)
{
    GArray *outbox = defrag_outbox(simulation->defrag);
    for (size_t i = 0; i < outbox->len; i++)
        negotiator_receive(simulation->negotiator, defrag_peer(simulation),
                           &g_array_index(outbox, struct message, i), simulation->now_ms);
    g_array_set_size(outbox, 0);
}

static void deliver(struct simulation *simulation, struct letter *letter)
{
    if (letter->to != defrag_peer(simulation)) {
        nodes_receive(simulation->nodes, letter, simulation->now_ms);
        return;
    }
    defrag_receive(simulation->defrag, &letter->message, simulation->now_ms);
    hear_defrag(simulation);
}

static void deliver_letters(struct simulation *simulation)
{
    GArray *letters = negotiator_outbox(simulation->negotiator)->letters;
    for (size_t i = 0; i < letters->len; i++) {
        /* Taken out, since the answers to it may move the array. */
        struct letter letter = g_array_index(letters, struct letter, i);
        g_array_index(letters, struct letter, i).message = (struct message){0};
        deliver(simulation, &letter);
        message_clear(&letter.message);
    }
    g_array_set_size(letters, 0);
}

static void admit(struct simulation *simulation, struct arrival arrival)
{
    struct workload *workload = simulation->setup->workload;
    int64_t now_ms = simulation->now_ms;
    struct resident *resident = population_add(&simulation->population, arrival, now_ms);
    struct admission admission =
        survey_admit(simulation->negotiator, resident->id, arrival.ad, now_ms);
    resident->has_policy = admission.has_policy;
    resident->job.group = admission.group;
    resident->job.cpus = admission.shape.per_node.amount[RESOURCE_CPUS] * admission.shape.nodes;
    resident->job.memory_mib =
        admission.shape.per_node.amount[RESOURCE_MEMORY] * admission.shape.nodes;
    population_announce(&simulation->population, resident);
    simulation->time_matters |= admission.time_matters;
    simulation->lively_ms = now_ms;
    if (!admission.misfit)
        return;
    population_meet_fate(&simulation->population, resident, FATE_MISFIT, now_ms);
    if (workload->methods->left_queue)
        workload->methods->left_queue(workload, arrival.queue, false, now_ms);
}

/* All at once, so that a feeder can tell when every job of a queue is dropped as it arrives. */
static void see_off_dropped(struct simulation *simulation)
{
    struct workload *workload = simulation->setup->workload;
    GArray *dropped = survey_dropped_jobs(simulation->negotiator);
    for (size_t i = 0; i < dropped->len; i++) {
        struct resident *resident =
            population_find(&simulation->population, g_array_index(dropped, struct job_id, i));
        if (!resident)
            continue;                                                       /* it ran to its end */
        bool had_its_chance = resident->job.queued_ms < simulation->now_ms; /* or it is a misfit */
        if (resident->attempt == 0 && workload->methods->left_queue)
            workload->methods->left_queue(workload, resident->job.arrival.queue, had_its_chance,
                                          simulation->now_ms);
        population_meet_fate(&simulation->population, resident, FATE_DROPPED, simulation->now_ms);
    }
    g_array_set_size(dropped, 0);
}

static bool take_arrivals(struct simulation *simulation, struct error *err)
{
    struct workload *workload = simulation->setup->workload;
    while (workload->methods->next_ms(workload) <= simulation->now_ms) {
        struct arrival arrival;
        if (!workload->methods->take(workload, simulation->now_ms, &arrival, err))
            return false;
        admit(simulation, arrival);
    }
    if (!simulation->clocks_run && survey_clocks_are_read(simulation->negotiator)) {
        simulation->clocks_run = simulation->time_matters = true;
        nodes_start_clocks(simulation->nodes);
    }
    return true;
}

static bool settle(struct simulation *simulation, struct error *err)
{
    int64_t now_ms = simulation->now_ms;
    defrag_work(simulation->defrag, now_ms);
    hear_defrag(simulation);
    for (;;) {
        nodes_work(simulation->nodes, now_ms);
        deliver_letters(simulation);
        if (!take_arrivals(simulation, err))
            return false;
        if (nodes_next_work_ms(simulation->nodes) <= now_ms)
            continue;
        if (negotiator_next_work_ms(simulation->negotiator) <= now_ms)
            negotiator_work(simulation->negotiator, now_ms);
        else if (survey_dropped_jobs(simulation->negotiator)->len > 0)
            see_off_dropped(simulation);
        else
            return true;
    }
}

static int64_t next_event_ms(const struct simulation *simulation)
{
    const struct workload *workload = simulation->setup->workload;
    int64_t machines_ms = nodes_next_work_ms(simulation->nodes);
    int64_t negotiator_ms = negotiator_next_work_ms(simulation->negotiator);
    int64_t defrag_ms = defrag_next_work_ms(simulation->defrag);
    int64_t arrival_ms = workload->methods->next_ms(workload);
    int64_t next_ms = MIN(MIN(machines_ms, negotiator_ms), MIN(arrival_ms, defrag_ms));
    return next_ms == NEVER ? NEVER : whole_seconds(next_ms + MS_PER_S - 1) * MS_PER_S;
}

/* For a run without a duration. Jobs may be left that a cap or a limit will never let start. */
static bool is_played_out(const struct simulation *simulation, int64_t next_ms)
{
    const struct workload *workload = simulation->setup->workload;
    if (simulation->population.running > 0 || workload->methods->next_ms(workload) != NEVER)
        return false;
    int64_t patience_ms = simulation->setup->negotiator->negotiator.interval_ms + MS_PER_S +
                          (simulation->time_matters ? CALENDAR_MS : 0);
    return (simulation->population.by_age.length == 0 && simulation->setup->task_count == 0) ||
           next_ms > simulation->lively_ms + patience_ms;
}

static void pass_time(struct simulation *simulation, int64_t until_ms)
{
    struct stretch stretch = {simulation->now_ms, until_ms,
                              .busy_cores = simulation->population.busy_cores};
    survey_idle_cores(simulation->negotiator, simulation->setup->workload->bottomless,
                      simulation->now_ms, stretch.idle_cores);
    int64_t not_on_offer = nodes_cores(simulation->nodes) - stretch.busy_cores;
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        not_on_offer -= stretch.idle_cores[cause];
    stretch.idle_cores[IDLE_HELD] += not_on_offer;
    TELL_OBSERVERS(&simulation->population, passed, &stretch);
    simulation->now_ms = until_ms;
    if (simulation->population.running > 0)
        simulation->lively_ms = until_ms;
}

static bool play(struct simulation *simulation, struct error *err)
{
    int64_t duration_ms = simulation->setup->duration_ms;
    int64_t end_ms = duration_ms ? simulation->now_ms + duration_ms : NEVER;
    while (simulation->now_ms < end_ms) {
        if (!settle(simulation, err))
            return false;
        int64_t next_ms = next_event_ms(simulation);
        if (end_ms == NEVER && is_played_out(simulation, next_ms))
            return true;
        pass_time(simulation, MIN(next_ms, end_ms));
    }
    nodes_work(simulation->nodes, end_ms); /* a job that ends on the stroke has completed */
    return true;
}

static void describe_farm(const struct simulation *simulation)
{
    g_autoptr(GArray) reports = snapshot_groups(simulation->negotiator);
    g_autoptr(GArray) groups = g_array_new(false, false, sizeof(struct simulated_group));
    for (size_t i = 0; i < reports->len; i++) {
        const struct group_report *report = &g_array_index(reports, struct group_report, i);
        struct simulated_group group = {report->name, report->parent, report->subtree_quota,
                                        report->subtree_quota, report->accept_surplus};
        g_array_append_val(groups, group);
        if (group.parent < 0)
            continue;
        double *left = &g_array_index(groups, struct simulated_group, group.parent).own_quota;
        *left = *left - group.quota > ROUNDING_WEIGHT ? *left - group.quota : 0;
    }
    struct simulated_farm farm = {
        .machines = simulation->setup->machines,
        .groups = groups,
        .cores = nodes_cores(simulation->nodes),
        .weight = g_array_index(groups, struct simulated_group, 0).quota,
        .start_ms = simulation->now_ms,
    };
    TELL_OBSERVERS(&simulation->population, began, &farm);
}

/* The caller's reference to the first ad of the answer, or NULL. */
static bool ask_as_owner(struct simulation *simulation, size_t index, struct message *request,
                         struct classad **ad, struct error *err)
{
    GArray *letters = negotiator_outbox(simulation->negotiator)->letters;
    negotiator_receive(simulation->negotiator, defrag_peer(simulation) + 1 + index, request,
                       simulation->now_ms);
    AUTO_MESSAGE answer = g_array_index(letters, struct letter, letters->len - 1).message;
    g_array_index(letters, struct letter, letters->len - 1).message = (struct message){0};
    g_array_set_size(letters, letters->len - 1);
    if (answer.kind == MESSAGE_FAILURE)
        return error_at(err, (struct origin){.file = simulation->setup->tasks[index].path}, "%s",
                        answer.failure);
    *ad = answer.page.ads->len > 0 ? classad_retain(answer.page.ads->pdata[0]) : NULL;
    return true;
}

static bool submit_tasks(struct simulation *simulation, struct error *err)
{
    for (size_t i = 0; i < simulation->setup->task_count; i++) {
        struct simulated_task *task = &simulation->setup->tasks[i];
        negotiator_connected(simulation->negotiator, defrag_peer(simulation) + 1 + i, task->owner,
                             ROLE_ADMINISTRATOR);
        for (guint part = 0; part < task->parts->len; part++) {
            OWNED(classad) *ad = NULL;
            if (!ask_as_owner(simulation, i, &g_array_index(task->parts, struct message, part), &ad,
                              err))
                return false;
            task->id = ad ? classad_integer_of(ad, "Id", 0) : 0;
        }
    }
    return true;
}

static bool ask_after_tasks(struct simulation *simulation, struct error *err)
{
    for (size_t i = 0; i < simulation->setup->task_count; i++) {
        struct simulated_task *task = &simulation->setup->tasks[i];
        AUTO_MESSAGE request = {MESSAGE_TASK,
                                .task = task_message_create(TASK_LIST, task->spec->name)};
        if (!ask_as_owner(simulation, i, &request, &task->outcome, err))
            return false;
    }
    return true;
}

bool simulation_run(const struct simulation_setup *setup, struct error *err)
{
    int64_t start_ms = setup->workload->start_ms;
    struct negotiator_setup cores = {
        setup->context, setup->kinds, .settings = setup->negotiator, .catalogue = setup->catalogue,
        .jobs_run_unwatched = !startd_watches_jobs(&setup->startd->startd)};
    OWNED(negotiator) *negotiator = negotiator_create(&cores, start_ms, err);
    if (!negotiator)
        return false;
    OWNED(defrag) *defrag =
        defrag_create(&setup->defrag->defrag, setup->context, (struct notes){0});
    struct simulation simulation = {setup, negotiator, defrag, .now_ms = start_ms,
                                    .lively_ms = start_ms};
    population_init(&simulation.population, setup);
    simulation.nodes = nodes_create(setup, negotiator, &simulation.population, start_ms, err);
    negotiator_connected(negotiator, defrag_peer(&simulation), "defrag", ROLE_ADMINISTRATOR);
    defrag_connected(defrag, start_ms);
    if (simulation.nodes)
        describe_farm(&simulation);
    bool played = simulation.nodes && submit_tasks(&simulation, err) && play(&simulation, err) &&
                  ask_after_tasks(&simulation, err);
    population_finish(&simulation.population, simulation.now_ms);
    nodes_destroy(simulation.nodes);
    return played;
}
