/* croft-defrag: joins the core to the negotiator and the clock. */
#include "common/daemon/daemon.h"
#include "common/net/link.h"
#include "common/net/wire.h"
#include "defrag/core/defrag.h"

struct shell {
    struct daemon *daemon;
    struct defrag *core;
    struct wire wire;
    struct link *negotiator;
    struct event *timer;
};

/* Ends every step of the core. */
static void send_messages(const struct shell *shell)
{
    GArray *outbox = defrag_outbox(shell->core);
    for (guint i = 0; i < outbox->len; i++)
        link_send_message(shell->negotiator, &shell->wire,
                          &g_array_index(outbox, struct message, i));
    g_array_set_size(outbox, 0);
    daemon_wake_at(shell->timer, defrag_next_work_ms(shell->core));
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    const struct shell *shell = arg;
    defrag_work(shell->core, daemon_now_ms());
    send_messages(shell);
}

static void on_up(void *arg)
{
    const struct shell *shell = arg;
    note(&shell->daemon->notes, LOG_LEVEL_INFO, "connected to the negotiator");
    defrag_connected(shell->core, daemon_now_ms());
    send_messages(shell);
}

static void on_frame(void *arg, const uint8_t *bytes, size_t length)
{
    const struct shell *shell = arg;
    AUTO_MESSAGE message = {0};
    if (!link_decode(shell->negotiator, &shell->wire, bytes, length, &message))
        return;
    defrag_receive(shell->core, &message, daemon_now_ms());
    send_messages(shell);
}

static void on_down(void *arg, const char *cause)
{
    const struct shell *shell = arg;
    note(&shell->daemon->notes, LOG_LEVEL_WARNING, "lost the negotiator: %s",
         cause ? cause : "it closed the connection");
    defrag_disconnected(shell->core);
    send_messages(shell);
}

int main(int argc, char **argv)
{
    OWNED(daemon) *daemon = daemon_start(argc, argv, "defrag", SETTINGS_DEFRAG);
    OWNED(resource_kinds) *kinds = resource_kinds_create();
    OWNED(defrag) *core = defrag_create(&daemon->settings->defrag, daemon->context, daemon->notes);
    struct shell shell = {.daemon = daemon, .core = core, .wire = {daemon->context, kinds}};
    g_autofree char *path = wire_negotiator_socket(&daemon->settings->host);
    shell.negotiator =
        link_create(daemon->base, path, (struct link_handlers){on_up, on_frame, on_down, &shell});
    shell.timer = evtimer_new(daemon->base, on_timer, &shell);
    daemon_ready(daemon);

    int status = daemon_run(daemon);
    event_free(shell.timer);
    link_destroy(shell.negotiator);
    return status;
}
