/* main.c: croft-negotiator, which gives the core its connections, its disk and its clock.
 *
 * After each step of the core, its writes go to the writer thread and its letters to the peers,
 * who hold them until the writer says that those writes are durable. */
#include "negotiator/shell/peers.h"
#include "queue/store/writer.h"

/* Work waits for a pause in the input, so that a burst is matched at once, but no longer. */
enum {
    WORK_PATIENCE_MS = 5
};

struct shell {
    struct daemon *daemon;
    struct resource_kinds *kinds;
    struct lmdb_store *store;
    struct writer *writer;
    struct negotiator *core;
    struct peers *peers;
    struct event *committed;
    struct event *work_due;
    struct event *work_overdue;
    int64_t work_at_ms; /* what those two are set for */
};

static void set_work_timers(struct shell *shell, int64_t at_ms)
{
    shell->work_at_ms = at_ms;
    daemon_wake_at(shell->work_due, at_ms);
    daemon_wake_at(shell->work_overdue,
                   at_ms > NEVER - WORK_PATIENCE_MS ? NEVER : at_ms + WORK_PATIENCE_MS);
}

static void schedule_work(struct shell *shell)
{
    int64_t now_ms = daemon_now_ms();
    int64_t due_ms = negotiator_next_work_ms(shell->core);
    int64_t at_ms = MAX(due_ms, now_ms);
    bool already_waiting = at_ms == now_ms && shell->work_at_ms <= now_ms;
    if (at_ms != shell->work_at_ms && !already_waiting)
        set_work_timers(shell, at_ms);
}

static void finish_step(struct shell *shell)
{
    struct negotiator_outbox *outbox = negotiator_outbox(shell->core);
    uint64_t batch = writer_add(shell->writer, outbox->writes);
    for (guint i = 0; i < outbox->letters->len; i++)
        peers_post(shell->peers, &g_array_index(outbox->letters, struct letter, i), batch);
    g_array_set_size(outbox->letters, 0);
    schedule_work(shell);
}

static void on_connected(void *arg, peer_id peer, const char *user, bool administrator)
{
    struct shell *shell = arg;
    negotiator_connected(shell->core, peer, user, administrator);
    finish_step(shell);
}

static void on_received(void *arg, peer_id peer, struct message *message)
{
    struct shell *shell = arg;
    negotiator_receive(shell->core, peer, message, daemon_now_ms());
    finish_step(shell);
}

static void on_disconnected(void *arg, peer_id peer)
{
    struct shell *shell = arg;
    negotiator_disconnected(shell->core, peer, daemon_now_ms());
    finish_step(shell);
}

static void on_work(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct shell *shell = arg;
    set_work_timers(shell, NEVER);
    negotiator_work(shell->core, daemon_now_ms());
    finish_step(shell);
}

static bool release_durable(struct shell *shell, struct error *err)
{
    uint64_t durable;
    bool sound = writer_progress(shell->writer, &durable, err);
    peers_release(shell->peers, durable);
    return sound;
}

/* After a failed commit the core knows what the disk does not, and only a restart mends that. */
static void on_committed(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct shell *shell = arg;
    struct error err;
    if (!release_durable(shell, &err))
        daemon_fail(shell->daemon, &err);
}

static bool open_queue(struct shell *shell, struct error *err)
{
    struct daemon *daemon = shell->daemon;
    g_autofree char *directory = g_build_filename(daemon->settings->host.spool_dir, "queue", NULL);
    shell->store = lmdb_store_open(directory, err);
    if (!shell->store)
        return false;
    struct negotiator_setup setup = {
        .context = daemon->context,
        .kinds = shell->kinds,
        .settings = daemon->settings,
        .store = lmdb_store_reader(shell->store),
        .notes = daemon->notes,
    };
    shell->core = negotiator_create(&setup, daemon_now_ms(), err);
    if (!shell->core)
        return error_wrap(err, (struct origin){.file = directory}, "cannot take up the queue");
    shell->writer = writer_create(shell->store, err);
    return shell->writer != NULL;
}

static bool open_doors(struct shell *shell, struct error *err)
{
    struct event_base *base = shell->daemon->base;
    shell->work_due = evtimer_new(base, on_work, shell);
    event_priority_set(shell->work_due, DAEMON_PRIORITY_IDLE);
    shell->work_overdue = evtimer_new(base, on_work, shell);
    shell->committed = event_new(base, writer_descriptor(shell->writer), EV_READ | EV_PERSIST,
                                 on_committed, shell);
    event_add(shell->committed, NULL);

    struct wire wire = {shell->daemon->context, shell->kinds};
    struct peers_handlers handlers = {on_connected, on_received, on_disconnected, shell};
    shell->peers = peers_create(shell->daemon, wire, handlers, err);
    return shell->peers != NULL;
}

/* Whoever's request became durable should hear so, or a submitter would submit again. */
static int wind_down(struct shell *shell, int status)
{
    peers_stop_listening(shell->peers);
    set_work_timers(shell, NEVER);
    event_del(shell->committed);
    writer_flush(shell->writer);
    struct error err;
    if (!release_durable(shell, &err) && status == EXIT_SUCCESS)
        status = daemon_fail(shell->daemon, &err);
    event_base_loop(shell->daemon->base, EVLOOP_NONBLOCK);
    return status;
}

static void shell_clear(struct shell *shell)
{
    peers_destroy(shell->peers);
    g_clear_pointer(&shell->committed, event_free);
    g_clear_pointer(&shell->work_due, event_free);
    g_clear_pointer(&shell->work_overdue, event_free);
    writer_destroy(shell->writer);
    negotiator_destroy(shell->core);
    lmdb_store_close(shell->store);
    resource_kinds_destroy(shell->kinds);
    daemon_destroy(shell->daemon);
}

int main(int argc, char **argv)
{
    __attribute__((cleanup(shell_clear))) struct shell shell = {
        .daemon = daemon_start(argc, argv, "negotiator", SETTINGS_NEGOTIATOR | SETTINGS_SLOTS),
        .kinds = resource_kinds_create(),
        .work_at_ms = NEVER,
    };
    struct error err;
    if (!open_queue(&shell, &err) || !open_doors(&shell, &err))
        return daemon_fail(shell.daemon, &err);
    finish_step(&shell);
    daemon_ready(shell.daemon);
    return wind_down(&shell, daemon_run(shell.daemon));
}
