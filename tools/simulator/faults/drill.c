#include "tools/simulator/faults/drill.h"

#include <math.h>

#include "tools/simulator/faults/defragger.h"
#include "tools/simulator/faults/submitters.h"
#include "tools/simulator/faults/worker.h"

struct host {
    const char *name;
    struct cable cable;
    struct keeper *keeper;
    struct worker *worker;
    struct alarm keeper_back, worker_back;
};

/* The faults of one kind. It has dice of its own, so that nothing else decides when they come. */
struct hazard {
    struct drill *drill;
    enum fault_kind kind;
    GRand *dice;
    struct alarm next;
};

struct drill {
    struct drill_setup setup;
    struct scene scene;
    struct central *central;
    struct defragger *defragger;
    struct alarm central_back, defragger_back;
    struct cable users;
    struct submitters *submitters;
    struct host *hosts;
    int host_count;
    struct hazard hazards[FAULT_KIND_COUNT];
    int64_t injected;
};

struct fault {
    struct drill *drill;
    struct host *host; /* if it befalls a machine */
    int64_t until_ms;
    bool is_harsh; /* a coin, for a kind that has two forms */
};

/* Where faults overlap, the last to end decides. */
static void keep_down(const struct fault *fault, struct alarm *back)
{
    agenda_set(&fault->drill->scene.agenda, back,
               back->is_set ? MAX(back->at_ms, fault->until_ms) : fault->until_ms);
}

static void crash_machine(const struct fault *fault)
{
    worker_kill(fault->host->worker, PARTING_VANISHED);
    keeper_kill(fault->host->keeper, PARTING_VANISHED);
    keep_down(fault, &fault->host->keeper_back);
    keep_down(fault, &fault->host->worker_back);
}

static void cut_off_machine(const struct fault *fault)
{
    cable_cut(&fault->host->cable, fault->until_ms);
}

static void break_connection(const struct fault *fault)
{
    cable_jolt(&fault->host->cable);
}

static void kill_startd(const struct fault *fault)
{
    worker_kill(fault->host->worker, PARTING_KILLED);
    keep_down(fault, &fault->host->worker_back);
}

/* Sometimes with its startd, as for an upgrade. One that is down already is not kept down. */
static void kill_keeper(const struct fault *fault)
{
    if (fault->host->keeper_back.is_set)
        return;
    keeper_kill(fault->host->keeper, PARTING_KILLED);
    keep_down(fault, &fault->host->keeper_back);
    if (fault->is_harsh)
        kill_startd(fault);
}

static void kill_negotiator(const struct fault *fault)
{
    central_kill(fault->drill->central, fault->is_harsh ? PARTING_VANISHED : PARTING_KILLED);
    keep_down(fault, &fault->drill->central_back);
}

static void kill_defrag(const struct fault *fault)
{
    defragger_kill(fault->drill->defragger);
    keep_down(fault, &fault->drill->defragger_back);
}

static void cut_off_users(const struct fault *fault)
{
    if (fault->is_harsh)
        cable_jolt(&fault->drill->users);
    cable_cut(&fault->drill->users, fault->until_ms);
}

static const struct injection {
    const char *name;
    void (*inject)(const struct fault *fault);
} injections[FAULT_KIND_COUNT] = {
    [FAULT_CRASH] = {"crash", crash_machine},
    [FAULT_PARTITION] = {"partition", cut_off_machine},
    [FAULT_RESET] = {"reset", break_connection},
    [FAULT_STARTD] = {"startd", kill_startd},
    [FAULT_KEEPER] = {"keeper", kill_keeper},
    [FAULT_NEGOTIATOR] = {"negotiator", kill_negotiator},
    [FAULT_DEFRAG] = {"defrag", kill_defrag},
    [FAULT_USERS] = {"users", cut_off_users},
};

static void expect_fault(struct hazard *hazard)
{
    struct drill *drill = hazard->drill;
    double mean_ms = (double)drill->setup.faults.rates[hazard->kind].every_ms /
                     (fault_befalls_machines(hazard->kind) ? drill->host_count : 1);
    int64_t gap_ms = llround(-mean_ms * log(1 - g_rand_double(hazard->dice)));
    struct agenda *agenda = &drill->scene.agenda;
    agenda_set(agenda, &hazard->next, mean_ms > 0 ? agenda->now_ms + MAX(gap_ms, 1) : NEVER);
}

static void inject(void *arg)
{
    struct hazard *hazard = arg;
    struct drill *drill = hazard->drill;
    double mean_ms = (double)drill->setup.faults.rates[hazard->kind].lasting_ms;
    struct fault fault = {.drill = drill};
    fault.host = &drill->hosts[g_rand_int_range(hazard->dice, 0, drill->host_count)];
    fault.until_ms =
        drill->scene.agenda.now_ms + llround(2 * mean_ms * g_rand_double(hazard->dice));
    fault.is_harsh = g_rand_boolean(hazard->dice);
    note(&drill->setup.notes, LOG_LEVEL_WARNING, "fault: %s, for %.3f s, on %s",
         injections[hazard->kind].name,
         (double)(fault.until_ms - drill->scene.agenda.now_ms) / MS_PER_S,
         fault_befalls_machines(hazard->kind) ? fault.host->name : "its host");
    injections[hazard->kind].inject(&fault);
    drill->injected++;
    expect_fault(hazard);
}

static void start_keeper(void *host)
{
    keeper_start(((struct host *)host)->keeper);
}

static void start_worker(void *host)
{
    worker_start(((struct host *)host)->worker);
}

static void start_central(void *central)
{
    central_start(central);
}

static void start_defragger(void *defragger)
{
    defragger_start(defragger);
}

static void add_host(struct drill *drill, int machine)
{
    struct host *host = &drill->hosts[machine];
    *host = (struct host){
        .name = g_array_index(drill->setup.pool.machines, struct machine_description, machine).name,
        .cable = scene_cable(&drill->scene),
        .keeper = keeper_create(&drill->scene, machine),
        .keeper_back = {start_keeper, .arg = host},
        .worker_back = {start_worker, .arg = host},
    };
    host->worker = worker_create((struct seat){&drill->scene, drill->central, &host->cable},
                                 machine, host->keeper);
    agenda_set(&drill->scene.agenda, &host->keeper_back, 0);
    agenda_set(&drill->scene.agenda, &host->worker_back, 0);
}

static void add_hazard(struct drill *drill, enum fault_kind kind)
{
    struct hazard *hazard = &drill->hazards[kind];
    const guint32 seed[] = {drill->setup.seed, kind};
    *hazard = (struct hazard){drill, kind, g_rand_new_with_seed_array(seed, G_N_ELEMENTS(seed)),
                              .next = {inject, .arg = hazard}};
    expect_fault(hazard);
}

struct drill *drill_create(const struct drill_setup *setup)
{
    struct drill *drill = g_new0(struct drill, 1);
    struct scene *scene = &drill->scene;
    drill->setup = *setup;
    scene->setup = &drill->setup;
    agenda_init(&scene->agenda, setup->pool.workload->start_ms, setup->seed);
    drill->central = central_create(scene);
    drill->central_back = (struct alarm){start_central, .arg = drill->central};
    agenda_set(&scene->agenda, &drill->central_back, 0);

    drill->host_count = (int)setup->pool.machines->len;
    drill->hosts = g_new(struct host, drill->host_count);
    for (int machine = 0; machine < drill->host_count; machine++)
        add_host(drill, machine);

    drill->users = scene_cable(scene);
    drill->defragger = defragger_create(drill_users_seat(drill));
    drill->defragger_back = (struct alarm){start_defragger, .arg = drill->defragger};
    agenda_set(&scene->agenda, &drill->defragger_back, 0);
    drill->submitters = submitters_create(drill_users_seat(drill));
    for (int kind = 0; kind < FAULT_KIND_COUNT; kind++)
        add_hazard(drill, kind);
    return drill;
}

void drill_destroy(struct drill *drill)
{
    if (!drill)
        return;
    struct agenda *agenda = &drill->scene.agenda;
    drill_calm(drill);
    for (int kind = 0; kind < FAULT_KIND_COUNT; kind++)
        g_rand_free(drill->hazards[kind].dice);
    agenda_set(agenda, &drill->central_back, NEVER);
    agenda_set(agenda, &drill->defragger_back, NEVER);
    central_destroy(drill->central);
    submitters_destroy(drill->submitters);
    defragger_destroy(drill->defragger);
    for (struct host *host = drill->hosts; host < drill->hosts + drill->host_count; host++) {
        agenda_set(agenda, &host->keeper_back, NEVER);
        agenda_set(agenda, &host->worker_back, NEVER);
        worker_destroy(host->worker);
        keeper_destroy(host->keeper);
    }
    agenda_finish(agenda);
    g_free(drill->hosts);
    g_free(drill);
}

bool drill_run(struct drill *drill, int64_t until_ms, struct error *err)
{
    while (!drill->scene.failed && agenda_step(&drill->scene.agenda, until_ms))
        continue;
    if (drill->scene.failed)
        *err = drill->scene.err;
    return !drill->scene.failed;
}

void drill_hasten(struct drill *drill, enum fault_kind kind, int64_t by_ms)
{
    if (drill->hazards[kind].next.is_set)
        agenda_set_by(&drill->scene.agenda, &drill->hazards[kind].next, by_ms);
}

void drill_calm(struct drill *drill)
{
    for (int kind = 0; kind < FAULT_KIND_COUNT; kind++)
        agenda_set(&drill->scene.agenda, &drill->hazards[kind].next, NEVER);
}

int64_t drill_faults_injected(const struct drill *drill)
{
    return drill->injected;
}

struct seat drill_users_seat(struct drill *drill)
{
    return (struct seat){&drill->scene, drill->central, &drill->users};
}
