/* croft-startd: joins the core to the negotiator, the keeper and the clock. */
#include "common/daemon/daemon.h"
#include "startd/keeper/protocol.h"
#include "startd/shell/detect.h"
#include "startd/shell/keeper_talk.h"

enum {
    READY_PATIENCE_S = 10 /* for a peer that is alive but does not answer */
};

struct shell {
    struct daemon *daemon;
    struct startd *core;
    struct wire wire;
    struct link *negotiator;
    struct keeper_talk keeper;
    struct event *timer;
};

static void send_message(const struct shell *shell, const struct message *message)
{
    g_autoptr(GBytes) bytes = wire_encode(&shell->wire, message);
    link_send(shell->negotiator, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    if (message->kind == MESSAGE_MACHINE)
        daemon_ready(shell->daemon);
}

/* Ends every step of the core. The outbox may grow, and so move, while an action is performed. */
static void perform_actions(const struct shell *shell)
{
    GArray *outbox = startd_outbox(shell->core);
    for (guint i = 0; i < outbox->len; i++) {
        struct startd_action action = g_array_index(outbox, struct startd_action, i);
        if (action.kind == STARTD_SEND)
            send_message(shell, &action.message);
        else
            keeper_talk_perform(&shell->keeper, &action, daemon_now_ms());
    }
    g_array_set_size(outbox, 0);
    daemon_wake_at(shell->timer, startd_next_work_ms(shell->core));
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct shell *shell = arg;
    startd_observe(shell->core, detect_readings());
    startd_work(shell->core, daemon_now_ms());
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
    struct message message;
    struct error err;
    if (!wire_decode(&shell->wire, bytes, length, &message, &err)) {
        link_reset(shell->negotiator, err.cause);
        return;
    }
    startd_receive(shell->core, &message, daemon_now_ms());
    message_clear(&message);
    perform_actions(shell);
}

static void on_negotiator_down(void *arg, const char *cause)
{
    struct shell *shell = arg;
    note_loss(shell, "negotiator", cause);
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
static void limit_wait_for_peers(struct daemon *daemon)
{
    const struct host_settings *host = &daemon->settings->host;
    bool alive = daemon_find(host, "negotiator") && daemon_find(host, "keeper");
    struct timeval patience = {.tv_sec = alive ? READY_PATIENCE_S : 0};
    event_base_once(daemon->base, -1, EV_TIMEOUT, on_patience_over, daemon, &patience);
}

static int serve(struct daemon *daemon, struct startd *core, struct resource_kinds *kinds)
{
    const struct host_settings *host = &daemon->settings->host;
    struct shell shell = {.daemon = daemon, .core = core, .wire = {daemon->context, kinds}};
    g_autofree char *negotiator_path = wire_negotiator_socket(host);
    g_autofree char *keeper_path = keeper_socket_path(host);
    struct link_handlers of_negotiator = {on_negotiator_up, on_negotiator_frame, on_negotiator_down,
                                          &shell};
    struct link_handlers of_keeper = {on_keeper_up, on_keeper_frame, on_keeper_down, &shell};
    shell.negotiator = link_create(daemon->base, negotiator_path, of_negotiator);
    shell.keeper = (struct keeper_talk){core, link_create(daemon->base, keeper_path, of_keeper),
                                        shell.wire, host};
    shell.timer = evtimer_new(daemon->base, on_timer, &shell);
    limit_wait_for_peers(daemon);

    int status = daemon_run(daemon);
    event_free(shell.timer);
    link_destroy(shell.keeper.link);
    link_destroy(shell.negotiator);
    return status;
}

int main(int argc, char **argv)
{
    OWNED(daemon) *daemon = daemon_start(argc, argv, "startd", SETTINGS_SLOTS | SETTINGS_STARTD);
    OWNED(resource_kinds) *kinds = resource_kinds_create();
    struct startd_setup setup = {
        .kinds = kinds,
        .settings = daemon->settings,
        .readings = detect_readings(),
        .notes = daemon->notes,
    };
    struct error err;
    if (!detect_machine(daemon->settings, daemon->context, &setup.machine, &err))
        return daemon_fail(daemon, &err);
    OWNED(startd) *core = startd_create(&setup, daemon_now_ms(), &err);
    classad_release(setup.machine.facts);
    return core ? serve(daemon, core, kinds) : daemon_fail(daemon, &err);
}
