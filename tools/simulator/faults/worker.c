#include "tools/simulator/faults/worker.h"

#include "tools/simulator/faults/memo.h"

enum {
    KEEPER_PAUSE_MS = MS_PER_S /* at most, between two tries to reach it */
};

struct worker {
    struct scene *scene;
    struct startd_setup setup;
    struct startd *core; /* NULL while it is down */
    struct uplink negotiator;
    struct keeper *keeper;
    struct end *to_keeper; /* or NULL */
    struct alarm dial_keeper;
    struct alarm work;
};

static int64_t now_ms(const struct worker *worker)
{
    return worker->scene->agenda.now_ms;
}

/* It borrows from the action. */
static struct memo memo_of(const struct startd_action *action)
{
    struct memo memo = {.order = action->kind};
    if (action->kind == STARTD_RUN)
        memo.job = (struct dossier){action->run.claim, action->run.identity,
                                    .unattended_ms = action->run.unattended_ms};
    else if (action->kind == STARTD_RECORD)
        memo.job =
            (struct dossier){.offer.id = action->record.id, .identity = action->record.identity};
    else if (action->kind == STARTD_LEASES)
        memo.since_ms = action->cut_off_ms;
    else
        memo.job.offer.id = action->id;
    return memo;
}

static void perform_actions(struct worker *worker)
{
    GArray *outbox = startd_outbox(worker->core);
    for (guint i = 0; i < outbox->len; i++) {
        const struct startd_action *action = &g_array_index(outbox, struct startd_action, i);
        if (action->kind == STARTD_SEND)
            uplink_send(&worker->negotiator, &action->message);
        else if (worker->to_keeper)
            end_send(worker->to_keeper, memo_seal(memo_of(action)));
    }
    g_array_set_size(outbox, 0);
    agenda_set(&worker->scene->agenda, &worker->work, startd_next_work_ms(worker->core));
}

static void on_work(void *arg)
{
    struct worker *worker = arg;
    startd_work(worker->core, now_ms(worker));
    perform_actions(worker);
}

static void on_negotiator_up(void *arg)
{
    struct worker *worker = arg;
    startd_connected(worker->core, now_ms(worker));
    perform_actions(worker);
}

static void on_negotiator_heard(void *arg, struct message *message)
{
    struct worker *worker = arg;
    startd_receive(worker->core, message, now_ms(worker));
    perform_actions(worker);
}

static void on_negotiator_down(void *arg)
{
    struct worker *worker = arg;
    startd_disconnected(worker->core, now_ms(worker));
    perform_actions(worker);
}

static void hear_state(struct startd *core, const struct dossier *job)
{
    struct ended_message result = {job->offer.id, job->ended_ms, CLAIM_EVICTED,
                                   .reason = (char *)"the machine stopped the job"};
    if (job->finished)
        result = (struct ended_message){job->offer.id, job->ended_ms, CLAIM_EXITED,
                                        .user_cpu_ms = (int64_t)job->offer.id.attempt * MS_PER_S};
    if (job->started_ms != NEVER)
        startd_job_started(core, job->offer.id, NULL, job->started_ms);
    if (job->ended_ms != NEVER)
        startd_job_ended(core, &result);
}

static void on_keeper_heard(void *arg, GBytes *frame)
{
    struct worker *worker = arg;
    const struct memo *memo = memo_in(frame);
    if (memo->report == REPORT_HELD)
        startd_adopt(worker->core, memo->job.offer.id, &memo->job.offer, memo->job.identity);
    if (memo->report == REPORT_READY)
        startd_keeper_ready(worker->core, memo->since_ms, now_ms(worker));
    else
        hear_state(worker->core, &memo->job);
    perform_actions(worker);
}

static void dial_keeper_later(struct worker *worker)
{
    struct agenda *agenda = &worker->scene->agenda;
    agenda_set(agenda, &worker->dial_keeper, agenda_soon(agenda, KEEPER_PAUSE_MS) + 1);
}

static void on_keeper_lost(void *arg)
{
    struct worker *worker = arg;
    worker->to_keeper = NULL;
    dial_keeper_later(worker);
    startd_keeper_lost(worker->core, now_ms(worker));
    perform_actions(worker);
}

static void dial_keeper(void *arg)
{
    struct worker *worker = arg;
    worker->to_keeper = keeper_dial(worker->keeper);
    if (worker->to_keeper)
        end_listen(worker->to_keeper,
                   (struct end_handlers){on_keeper_heard, on_keeper_lost, worker});
    else
        dial_keeper_later(worker);
}

void worker_start(struct worker *worker)
{
    if (worker->core)
        return;
    struct scene *scene = worker->scene;
    worker->core = startd_create(&worker->setup, now_ms(worker), &scene->err);
    if (!worker->core) {
        scene->failed = !error_wrap(&scene->err, NOWHERE, "on %s", worker->setup.machine.name);
        return;
    }
    uplink_open(&worker->negotiator);
    dial_keeper(worker);
}

void worker_kill(struct worker *worker, enum parting parting)
{
    uplink_close(&worker->negotiator, parting);
    end_close(g_steal_pointer(&worker->to_keeper), parting);
    agenda_set(&worker->scene->agenda, &worker->dial_keeper, NEVER);
    agenda_set(&worker->scene->agenda, &worker->work, NEVER);
    g_clear_pointer(&worker->core, startd_destroy);
}

struct worker *worker_create(struct seat seat, int machine, struct keeper *keeper)
{
    const struct simulation_setup *pool = &seat.scene->setup->pool;
    struct machine_description description =
        g_array_index(pool->machines, struct machine_description, machine);
    struct worker *worker = g_new(struct worker, 1);
    struct uplink_handlers handlers = {on_negotiator_up, on_negotiator_heard, on_negotiator_down,
                                       worker};
    *worker = (struct worker){
        .scene = seat.scene,
        .setup = {pool->kinds, pool->startd, description, .notes = seat.scene->setup->notes},
        .negotiator = {seat, description.name, ROLE_MACHINE, .handlers = handlers},
        .keeper = keeper,
        .dial_keeper = {dial_keeper, .arg = worker},
        .work = {on_work, .arg = worker},
    };
    return worker;
}

void worker_destroy(struct worker *worker)
{
    worker_kill(worker, PARTING_KILLED);
    g_free(worker);
}
