#include "tools/simulator/faults/keeper.h"

#include "tools/simulator/faults/flock.h"

struct keeper {
    struct agenda *agenda;
    struct flock *flock;
    struct cable socket;
    bool runs;
    struct end *startd;          /* or NULL */
    int64_t unattended_since_ms; /* it is in the spool too, and so outlives the keeper */
    struct alarm expiry;
};

static void send_report(const struct keeper *keeper, struct memo memo)
{
    if (keeper->startd)
        end_send(keeper->startd, memo_seal(memo));
}

static void report_held(void *arg, const struct dossier *job)
{
    send_report(arg, (struct memo){.report = REPORT_HELD, .job = *job});
}

static void report_changed(void *arg, const struct dossier *job)
{
    send_report(arg, (struct memo){.report = REPORT_CHANGED, .job = *job});
}

static void on_expiry(void *arg)
{
    struct keeper *keeper = arg;
    int64_t since_ms = keeper->unattended_since_ms;
    int64_t next_ms = flock_expire(keeper->flock, keeper->agenda->now_ms - since_ms);
    agenda_set(keeper->agenda, &keeper->expiry, next_ms == NEVER ? NEVER : since_ms + next_ms);
}

static void set_unattended(struct keeper *keeper, int64_t since_ms)
{
    keeper->unattended_since_ms = since_ms;
    agenda_set(keeper->agenda, &keeper->expiry, since_ms);
}

static void on_startd_lost(void *arg)
{
    struct keeper *keeper = arg;
    keeper->startd = NULL;
    set_unattended(keeper, MIN(keeper->unattended_since_ms, keeper->agenda->now_ms));
}

static void on_order(void *arg, GBytes *frame)
{
    struct keeper *keeper = arg;
    const struct memo *memo = memo_in(frame);
    if (memo->order == STARTD_LEASES)
        set_unattended(keeper, memo->since_ms);
    else
        flock_obey(keeper->flock, memo->order, &memo->job);
}

struct end *keeper_dial(struct keeper *keeper)
{
    if (!keeper->runs)
        return NULL;
    if (keeper->startd) {
        end_close(keeper->startd, PARTING_KILLED);
        on_startd_lost(keeper);
    }
    struct end *theirs = cable_connect(&keeper->socket, &keeper->startd);
    end_listen(keeper->startd, (struct end_handlers){on_order, on_startd_lost, keeper});
    flock_list(keeper->flock, (struct flock_listener){report_held, keeper});
    send_report(keeper,
                (struct memo){.report = REPORT_READY, .since_ms = keeper->unattended_since_ms});
    return theirs;
}

void keeper_start(struct keeper *keeper)
{
    if (keeper->runs)
        return;
    keeper->runs = true;
    on_startd_lost(keeper);
}

void keeper_kill(struct keeper *keeper, enum parting parting)
{
    keeper->runs = false;
    end_close(g_steal_pointer(&keeper->startd), parting);
    agenda_set(keeper->agenda, &keeper->expiry, NEVER);
    if (parting == PARTING_VANISHED)
        flock_crash(keeper->flock);
}

struct keeper *keeper_create(struct scene *scene, int machine)
{
    int64_t local_ms = scene->setup->faults.local_ms;
    struct keeper *keeper = g_new(struct keeper, 1);
    *keeper = (struct keeper){
        .agenda = &scene->agenda,
        .flock = flock_create(scene, machine, (struct flock_listener){report_changed, keeper}),
        .socket = {&scene->agenda, .delay_ms = local_ms, .timeout_ms = local_ms},
        .unattended_since_ms = NEVER,
        .expiry = {on_expiry, .arg = keeper},
    };
    return keeper;
}

void keeper_destroy(struct keeper *keeper)
{
    keeper_kill(keeper, PARTING_KILLED);
    flock_destroy(keeper->flock);
    g_free(keeper);
}
