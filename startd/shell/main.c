/* croft-startd: joins the core to the negotiator, keeper, cron jobs, harvest and clock. */
#include "common/daemon/reconfig.h"
#include "startd/core/succession.h"
#include "startd/keeper/protocol.h"
#include "startd/shell/detect.h"
#include "startd/shell/gateway.h"
#include "startd/shell/harvester.h"
#include "startd/shell/keeper_talk.h"
#include "startd/shell/pilots.h"
#include "startd/shell/scripts.h"

enum {
    READY_PATIENCE_S = 10 /* for a peer that is alive but does not answer */
};

/* A core for settings that have been checked, and may never be adopted. */
struct successor {
    struct startd *core;
    struct resource_kinds *kinds;
};

struct shell {
    struct daemon *daemon;
    struct startd *core;
    struct wire wire; /* its kinds are the core's */
    struct successor successor;
    struct link *negotiator;
    struct keeper_talk keeper;
    struct cron *cron;
    struct scripts *scripts;
    struct harvester *harvester;
    struct pilots *pilots;
    struct event *timer;
};

/* Ends every step of the core. The outbox may grow, and so move, while an action is performed. */
static void perform_actions(const struct shell *shell)
{
    GArray *outbox = startd_outbox(shell->core);
    bool joined = false;
    for (guint i = 0; i < outbox->len; i++) {
        struct startd_action action = g_array_index(outbox, struct startd_action, i);
        joined |= action.kind == STARTD_SEND && action.message.kind == MESSAGE_MACHINE &&
                  action.message.machine.slots->len > 0;
        if (action.kind == STARTD_SEND)
            pilots_send_around(shell->pilots, shell->negotiator, &shell->wire, &action.message);
        else if (action.kind == STARTD_LEAVE)
            daemon_leave(shell->daemon);
        else
            keeper_talk_perform(&shell->keeper, &action, daemon_now_ms());
    }
    g_array_set_size(outbox, 0);
    if (joined) {
        reconfig_enrol(shell->daemon->reconfig, shell->negotiator, &shell->wire);
        harvester_connected(shell->harvester);
        daemon_ready(shell->daemon);
    }
    daemon_wake_at(shell->timer, startd_next_work_ms(shell->core));
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct shell *shell = arg;
    startd_observe(shell->core, detect_readings());
    startd_work(shell->core, daemon_now_ms());
    perform_actions(shell);
}

static void on_cron_news(void *arg)
{
    struct shell *shell = arg;
    startd_observe(shell->core, detect_readings());
    cron_publish(shell->cron, shell->core, daemon_now_ms());
    perform_actions(shell);
}

static void note_loss(const struct shell *shell, const char *peer, const char *cause)
{
    note(&shell->daemon->notes, LOG_LEVEL_WARNING, "lost the %s: %s", peer,
         cause ? cause : "it closed the connection");
}

static void on_negotiator_up(void *arg)
{
    struct shell *shell = arg;
    note(&shell->daemon->notes, LOG_LEVEL_INFO, "connected to the negotiator");
    startd_connected(shell->core, daemon_now_ms());
    perform_actions(shell);
}

static void on_negotiator_frame(void *arg, const uint8_t *bytes, size_t length)
{
    struct shell *shell = arg;
    AUTO_MESSAGE message = {0};
    if (!link_decode(shell->negotiator, &shell->wire, bytes, length, &message))
        return;
    harvester_receive(shell->harvester, &message);
    if (message.kind == MESSAGE_RECONFIG)
        reconfig_obey(shell->daemon->reconfig, shell->negotiator, &shell->wire, &message.reconfig);
    else if (message.kind == MESSAGE_CALL)
        keeper_talk_answer(&shell->keeper, &message.call);
    else if (message.kind == MESSAGE_RANGES)
        pilots_receive(shell->pilots, &message.ranges);
    else
        startd_receive(shell->core, &message, daemon_now_ms());
    perform_actions(shell);
}

static void on_negotiator_down(void *arg, const char *cause)
{
    struct shell *shell = arg;
    note_loss(shell, "negotiator", cause);
    harvester_disconnected(shell->harvester);
    pilots_disconnected(shell->pilots);
    startd_disconnected(shell->core, daemon_now_ms());
    perform_actions(shell);
}

static void on_keeper_up(void *arg)
{
    const struct shell *shell = arg;
    note(&shell->daemon->notes, LOG_LEVEL_INFO, "connected to the keeper");
}

static void on_keeper_frame(void *arg, const uint8_t *bytes, size_t length)
{
    struct shell *shell = arg;
    if (keeper_talk_hear(&shell->keeper, bytes, length, daemon_now_ms()))
        perform_actions(shell);
    else
        link_reset(shell->keeper.link, "it sent a report that makes no sense");
}

static void on_keeper_down(void *arg, const char *cause)
{
    struct shell *shell = arg;
    note_loss(shell, "keeper", cause);
    startd_keeper_lost(shell->core, daemon_now_ms());
    perform_actions(shell);
}

static void on_patience_over(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    daemon_ready(arg);
}

/* Whoever started us waits until the slots are advertised, unless that cannot happen yet. */
static struct event *limit_wait_for_peers(struct daemon *daemon)
{
    const struct host_settings *host = &daemon->settings->host;
    bool alive = daemon_find(host, "negotiator") && daemon_find(host, "keeper");
    struct event *timer = evtimer_new(daemon->base, on_patience_over, daemon);
    evtimer_add(timer, &(struct timeval){.tv_sec = alive ? READY_PATIENCE_S : 0});
    return timer;
}

static void successor_clear(struct successor *successor)
{
    g_clear_pointer(&successor->core, startd_destroy);
    g_clear_pointer(&successor->kinds, resource_kinds_destroy);
}

/* A failure leaves the shell's successor as it was. */
static bool prepare_successor(void *arg, const struct settings *settings, struct notes notes,
                              struct error *err)
{
    struct shell *shell = arg;
    OWNED(resource_kinds) *kinds = resource_kinds_create();
    struct startd_setup setup = {kinds, settings, .readings = detect_readings(), .notes = notes};
    if (!detect_machine(settings, shell->daemon->context, &setup.machine, err))
        return false;
    OWNED(startd) *core = startd_create(&setup, daemon_now_ms(), err);
    detect_forget(&setup.machine);
    if (!core || (shell->core && !succession_check(shell->core, core, err)))
        return false;
    successor_clear(&shell->successor);
    shell->successor = (struct successor){g_steal_pointer(&core), g_steal_pointer(&kinds)};
    return true;
}

static void retire_core(const struct shell *shell)
{
    pilots_disconnected(shell->pilots);
    link_destroy(shell->keeper.link);
    link_destroy(shell->negotiator);
    startd_destroy(shell->core);
    resource_kinds_destroy(shell->wire.kinds);
}

/* The slots have the last good values again before anybody hears of them. */
static void replace_cron(struct shell *shell)
{
    const struct daemon *daemon = shell->daemon;
    OWNED(cron) *old = shell->cron;
    shell->cron = cron_create(&daemon->settings->startd, daemon->context, daemon->notes, old,
                              daemon_now_ms());
    cron_publish(shell->cron, shell->core, daemon_now_ms());
    scripts_serve(shell->scripts, shell->cron);
}

/* On new connections the keeper tells of its jobs, and the negotiator hears of the machine. */
static void install_successor(void *arg)
{
    struct shell *shell = arg;
    const struct daemon *daemon = shell->daemon;
    retire_core(shell);
    evtimer_del(shell->timer);
    shell->core = g_steal_pointer(&shell->successor.core);
    shell->wire = (struct wire){daemon->context, g_steal_pointer(&shell->successor.kinds)};
    replace_cron(shell);

    const struct host_settings *host = &daemon->settings->host;
    g_autofree char *keeper_path = keeper_socket_path(host);
    struct link_handlers of_negotiator = {on_negotiator_up, on_negotiator_frame, on_negotiator_down,
                                          shell};
    struct link_handlers of_keeper = {on_keeper_up, on_keeper_frame, on_keeper_down, shell};
    shell->negotiator = daemon_link(daemon, of_negotiator);
    shell->keeper =
        (struct keeper_talk){shell->core, link_create(daemon->base, keeper_path, of_keeper),
                             shell->wire, daemon->settings};
    harvester_restart(shell->harvester, shell->negotiator, &shell->wire);
}

int main(int argc, char **argv)
{
    OWNED(daemon) *daemon = daemon_start(argc, argv, "startd");
    struct shell shell = {.daemon = daemon};
    struct error err;
    OWNED(gateway) *gateway = gateway_create(daemon, &err);
    OWNED(pilots) *pilots = shell.pilots = gateway ? pilots_create(daemon, &err) : NULL;
    if (!pilots || !prepare_successor(&shell, daemon->settings, daemon->notes, &err))
        return daemon_fail(daemon, &err);
    shell.timer = evtimer_new(daemon->base, on_timer, &shell);
    shell.scripts = scripts_create(daemon, on_cron_news, &shell);
    shell.harvester = harvester_create(daemon);
    install_successor(&shell);
    reconfig_set_hooks(daemon->reconfig,
                       (struct reconfig_hooks){prepare_successor, install_successor,
                                               .companion = "keeper", .arg = &shell});
    struct event *patience = limit_wait_for_peers(daemon);

    int status = daemon_run(daemon);
    event_free(patience);
    harvester_destroy(shell.harvester);
    scripts_destroy(shell.scripts);
    cron_destroy(shell.cron);
    event_free(shell.timer);
    retire_core(&shell);
    successor_clear(&shell.successor);
    return status;
}
