/* croft-defrag: joins the core to the negotiator and the clock. */
#include "common/daemon/reconfig.h"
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
    reconfig_enrol(shell->daemon->reconfig, shell->negotiator, &shell->wire);
    defrag_connected(shell->core, daemon_now_ms());
    send_messages(shell);
}

static void on_frame(void *arg, const uint8_t *bytes, size_t length)
{
    const struct shell *shell = arg;
    AUTO_MESSAGE message = {0};
    if (!link_decode(shell->negotiator, &shell->wire, bytes, length, &message))
        return;
    if (message.kind == MESSAGE_RECONFIG)
        reconfig_obey(shell->daemon->reconfig, shell->negotiator, &shell->wire, &message.reconfig);
    else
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

static void begin(struct shell *shell)
{
    const struct daemon *daemon = shell->daemon;
    shell->core = defrag_create(&daemon->settings->defrag, daemon->context, daemon->notes);
    shell->negotiator =
        daemon_link(daemon, (struct link_handlers){on_up, on_frame, on_down, shell});
    shell->timer = evtimer_new(daemon->base, on_timer, shell);
}

static void end(const struct shell *shell)
{
    event_free(shell->timer);
    link_destroy(shell->negotiator);
    defrag_destroy(shell->core);
}

/* What the old policy holds or drains lapses with its connection. */
static void replace_core(void *shell)
{
    end(shell);
    begin(shell);
}

int main(int argc, char **argv)
{
    OWNED(daemon) *daemon = daemon_start(argc, argv, "defrag");
    OWNED(resource_kinds) *kinds = resource_kinds_create();
    struct shell shell = {.daemon = daemon, .wire = {daemon->context, kinds}};
    begin(&shell);
    reconfig_set_hooks(daemon->reconfig,
                       (struct reconfig_hooks){.adopt = replace_core, .arg = &shell});
    daemon_ready(daemon);

    int status = daemon_run(daemon);
    end(&shell);
    return status;
}
