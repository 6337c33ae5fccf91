/* croft-keeper: starts, stops and reaps jobs for the startd, and keeps their results for it. */
#include "common/daemon/reconfig.h"
#include "common/net/connection.h"
#include "startd/keeper/charge.h"
#include "startd/keeper/herd.h"
#include "startd/keeper/user.h"

enum {
    CLOSING_GRACE_MS = 3 * MS_PER_S, /* from the soft signal to the hard one */
    CLOSING_LIMIT_MS = 30 * MS_PER_S /* a job that is not dead by then is left to its shepherd */
};

struct keeper {
    struct daemon *daemon;
    struct herd *herd;
    struct connection *startd;   /* or NULL */
    int64_t unattended_since_ms; /* NEVER while a startd has the negotiator's ear */
    struct event *expiry;
    bool closing;
};

static void send_report(const struct keeper *keeper, const Keeper__Report *report)
{
    g_autoptr(GByteArray) bytes = keeper_pack(&report->base);
    if (keeper->startd)
        connection_send(keeper->startd, bytes->data, bytes->len);
}

static void report_held(void *arg, Keeper__Job *job)
{
    Keeper__Report report = KEEPER__REPORT__INIT;
    report.what_case = KEEPER__REPORT__WHAT_HELD;
    report.held = job;
    send_report(arg, &report);
}

static void report_changed(void *arg, Keeper__Job *job)
{
    Keeper__Report report = KEEPER__REPORT__INIT;
    report.what_case = KEEPER__REPORT__WHAT_CHANGED;
    report.changed = job;
    send_report(arg, &report);
}

static void report_usage(const struct keeper *keeper, Keeper__Id *id, bool with_disk)
{
    Keeper__Usage usage = KEEPER__USAGE__INIT;
    usage.id = id;
    Keeper__Report report = KEEPER__REPORT__INIT;
    report.what_case = KEEPER__REPORT__WHAT_USAGE;
    report.usage = &usage;
    if (herd_measure(keeper->herd, keeper_id_to(id), with_disk, &usage))
        send_report(keeper, &report);
}

/* The startd may die at any time, and nobody else would see to it that a job is dead when its lease
 * runs out. */
static void on_expiry(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct keeper *keeper = arg;
    int64_t next_ms = herd_expire(keeper->herd, daemon_now_ms() - keeper->unattended_since_ms);
    daemon_wake_at(keeper->expiry,
                   next_ms == NEVER ? NEVER : keeper->unattended_since_ms + next_ms);
}

static void set_unattended(struct keeper *keeper, int64_t since_ms)
{
    if (since_ms != keeper->unattended_since_ms)
        herd_note_unattended(keeper->herd, since_ms);
    keeper->unattended_since_ms = since_ms;
    daemon_wake_at(keeper->expiry, since_ms);
}

/* The end of a daemon does not lengthen leases that were running down already. */
static void do_without_startd(struct keeper *keeper)
{
    int64_t now_ms = daemon_now_ms();
    set_unattended(keeper, MIN(keeper->unattended_since_ms, now_ms));
}

static void drop_startd(void *arg, const char *cause)
{
    struct keeper *keeper = arg;
    if (cause)
        note(&keeper->daemon->notes, LOG_LEVEL_WARNING, "lost the startd: %s", cause);
    g_clear_pointer(&keeper->startd, connection_destroy);
    do_without_startd(keeper);
}

static bool is_runnable(const Keeper__Run *run)
{
    if ((run->before && run->before->n_arguments == 0) ||
        (run->after && run->after->n_arguments == 0))
        return false;
    return run->n_arguments > 0 && run->id->cluster > 0 && run->id->proc >= 0 &&
           run->id->attempt > 0 && run->unattended_ms < NEVER / 2;
}

static bool obey(struct keeper *keeper, const Keeper__Request *request)
{
    switch (request->what_case) {
    case KEEPER__REQUEST__WHAT_RUN:
        if (is_runnable(request->run) && !keeper->closing)
            herd_run(keeper->herd, request->run);
        return is_runnable(request->run);
    case KEEPER__REQUEST__WHAT_INTERRUPT:
        herd_signal(keeper->herd, keeper_id_to(request->interrupt), SHEPHERD_INTERRUPT);
        return true;
    case KEEPER__REQUEST__WHAT_KILL:
        herd_signal(keeper->herd, keeper_id_to(request->kill), SHEPHERD_KILL);
        return true;
    case KEEPER__REQUEST__WHAT_FORGET:
        herd_forget(keeper->herd, keeper_id_to(request->forget));
        return true;
    case KEEPER__REQUEST__WHAT_SUSPEND:
        herd_suspend(keeper->herd, keeper_id_to(request->suspend), true);
        return true;
    case KEEPER__REQUEST__WHAT_RESUME:
        herd_suspend(keeper->herd, keeper_id_to(request->resume), false);
        return true;
    case KEEPER__REQUEST__WHAT_MEASURE:
        report_usage(keeper, request->measure, false);
        return true;
    case KEEPER__REQUEST__WHAT_MEASURE_WITH_DISK:
        report_usage(keeper, request->measure_with_disk, true);
        return true;
    case KEEPER__REQUEST__WHAT_AMEND:
        herd_amend(keeper->herd, request->amend);
        return true;
    case KEEPER__REQUEST__WHAT_VISIT:
        if (request->visit->errand->n_arguments > 0)
            herd_visit(keeper->herd, request->visit);
        return true;
    case KEEPER__REQUEST__WHAT_UNATTENDED_SINCE_MS:
        set_unattended(keeper, request->unattended_since_ms < NEVER / 2
                                   ? MAX(request->unattended_since_ms, 0)
                                   : NEVER);
        return true;
    default:
        return false;
    }
}

static void on_frame(void *arg, const uint8_t *bytes, size_t length)
{
    g_autoptr(Keeper__Request) request = keeper__request__unpack(NULL, length, bytes);
    if (!request || !obey(arg, request))
        drop_startd(arg, "it sent a request that makes no sense");
}

/* Only one startd can live at a time, so an earlier connection is a dead one's. */
static void on_accepted(void *arg, int fd, UNUSED uid_t peer)
{
    struct keeper *keeper = arg;
    if (keeper->startd)
        drop_startd(keeper, "another has connected");
    struct connection_handlers handlers = {on_frame, drop_startd, keeper};
    keeper->startd = connection_adopt(keeper->daemon->base, fd, handlers);

    herd_list(keeper->herd, (struct herd_listener){report_held, keeper});
    Keeper__Report report = KEEPER__REPORT__INIT;
    report.what_case = KEEPER__REPORT__WHAT_READY_UNATTENDED_SINCE_MS;
    report.ready_unattended_since_ms = keeper->unattended_since_ms;
    send_report(keeper, &report);
}

/* For root and the daemons' user only. */
static struct listener *open_socket(struct keeper *keeper, struct error *err)
{
    const struct daemon *daemon = keeper->daemon;
    g_autofree char *path = keeper_socket_path(&daemon->settings->host);
    struct listener *listener = listener_create(daemon->base, path, on_accepted, keeper, err);
    if (listener && user_is_chosen(daemon) && !listener_admit(listener, daemon->account.uid, err))
        g_clear_pointer(&listener, listener_destroy);
    return listener;
}

static void on_nothing(UNUSED evutil_socket_t fd, UNUSED short what, UNUSED void *arg)
{
}

static void await_jobs(const struct keeper *keeper, int64_t patience_ms)
{
    int64_t deadline_ms = daemon_now_ms() + patience_ms;
    struct event *alarm = evtimer_new(keeper->daemon->base, on_nothing, NULL);
    while (herd_running(keeper->herd) > 0 && daemon_now_ms() < deadline_ms) {
        daemon_wake_at(alarm, deadline_ms);
        event_base_loop(keeper->daemon->base, EVLOOP_ONCE);
    }
    event_free(alarm);
}

static void close_down(struct keeper *keeper)
{
    keeper->closing = true;
    Keeper__Report report = KEEPER__REPORT__INIT;
    report.what_case = KEEPER__REPORT__WHAT_CLOSING;
    report.closing = true;
    send_report(keeper, &report);

    herd_signal_all(keeper->herd, SHEPHERD_INTERRUPT);
    await_jobs(keeper, CLOSING_GRACE_MS);
    herd_signal_all(keeper->herd, SHEPHERD_KILL);
    await_jobs(keeper, CLOSING_LIMIT_MS - CLOSING_GRACE_MS);
    event_base_loop(keeper->daemon->base, EVLOOP_NONBLOCK); /* lets the last results leave */
}

static void on_new_settings(void *herd)
{
    herd_renew(herd);
}

int main(int argc, char **argv)
{
    struct error err;
    OWNED(daemon) *daemon = daemon_start(argc, argv, "keeper");
    struct keeper keeper = {.daemon = daemon};
    OWNED(herd) *herd = herd_create(daemon, (struct herd_listener){report_changed, &keeper}, &err);
    struct listener *listener = herd ? open_socket(&keeper, &err) : NULL;
    if (!listener)
        return daemon_fail(daemon, &err);
    keeper.herd = herd;
    reconfig_set_hooks(daemon->reconfig,
                       (struct reconfig_hooks){.adopt = on_new_settings, .arg = herd});
    keeper.expiry = evtimer_new(daemon->base, on_expiry, &keeper);
    keeper.unattended_since_ms = herd_unattended_since_ms(herd);
    do_without_startd(&keeper);

    daemon_ready(daemon);
    int status = daemon_run(daemon);
    listener_destroy(listener);
    close_down(&keeper);
    connection_destroy(keeper.startd);
    event_free(keeper.expiry);
    return status;
}
