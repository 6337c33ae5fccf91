/* main.c: croft-negotiator, which gives the core its connections, its disk and its clock.
 *
 * After each step of the core, its writes go to the writer thread and its letters to the peers,
 * who hold them until the writer says that those writes are durable. */
#include <malloc.h>

#include "common/daemon/reconfig.h"
#include "negotiator/core/requests.h"
#include "negotiator/shell/reserve.h"
#include "negotiator/shell/round.h"
#include "negotiator/shell/upkeep.h"
#include "negotiator/shell/web/web.h"
#include "queue/records.h"
#include "queue/store/writer.h"

/* Work waits for a pause in the input, so that a burst is matched at once, but no longer. */
enum {
    WORK_PATIENCE_MS = 5
};

enum {
    LARGE_BLOCK_BYTES = 512 << 10
};

struct shell {
    struct daemon *daemon;
    struct resource_kinds *kinds;
    char *directory; /* of the store */
    struct lmdb_store *store;
    struct writer *writer;
    struct catalogue *catalogue;
    struct negotiator *core;
    struct peers *peers;
    struct round *round; /* NULL once the daemon is stopping, as are the next three */
    struct reserve *reserve;
    struct upkeep *upkeep;
    struct web *web;
    struct event *committed;
    struct event *work_due;
    struct event *work_overdue;
    bool was_merging;   /* the catalogue, when last looked at */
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

static bool asks_of_settled_job(const struct shell *shell, const struct query_message *query)
{
    const struct selection *selection = &query->selection;
    if (query->subject != QUERY_JOBS || selection->ids->len != 1 || selection->owners->len > 0 ||
        selection->cursor)
        return false;
    struct job_id id = g_array_index(selection->ids, struct job_id, 0);
    struct key key;
    key_of_job(&key, id);
    return id.proc != EVERY_PROC && !writer_is_behind_on(shell->writer, STORE_JOBS, key_span(&key));
}

/* A listing's last page waits for all that the listing has shown, so the others need not. */
static bool may_overtake(const struct shell *shell, const struct message *answer,
                         const struct message *request)
{
    return request && request->kind == MESSAGE_QUERY && answer->kind == MESSAGE_PAGE &&
           (answer->page.cursor || asks_of_settled_job(shell, &request->query));
}

/* Returns the number of the step's batch. `request` may be NULL. */
static uint64_t finish_request(struct shell *shell, const struct message *request)
{
    struct negotiator_outbox *outbox = negotiator_outbox(shell->core);
    uint64_t batch = writer_add(shell->writer, outbox->writes);
    for (guint i = 0; i < outbox->letters->len; i++) {
        const struct letter *letter = &g_array_index(outbox->letters, struct letter, i);
        peers_post(shell->peers, letter,
                   may_overtake(shell, &letter->message, request) ? PEERS_AT_ONCE : batch);
    }
    g_array_set_size(outbox->letters, 0);
    schedule_work(shell);
    return batch;
}

static uint64_t finish_step(void *shell)
{
    return finish_request(shell, NULL);
}

static void deliver(void *arg, peer_id from, struct message *message)
{
    struct shell *shell = arg;
    negotiator_receive(shell->core, from, message, daemon_now_ms());
    finish_request(shell, message);
}

static void on_connected(void *arg, const struct caller *caller)
{
    struct shell *shell = arg;
    negotiator_connected(shell->core, caller->id, caller->user, caller->role);
}

static bool on_received(void *arg, const struct caller *caller, struct message *message)
{
    struct shell *shell = arg;
    if (!reserve_admits(shell->reserve, caller->id, message))
        return true;
    if (round_puts_off(shell->round, caller->id, message) ||
        requests_awaits_merge(shell->core, message))
        return false;
    if (round_hears(caller, message))
        round_receive(shell->round, caller->id, &message->reconfig);
    else
        deliver(shell, caller->id, message);
    round_stir(shell->round);
    return true;
}

static void on_disconnected(void *arg, peer_id peer)
{
    struct shell *shell = arg;
    negotiator_disconnected(shell->core, peer, daemon_now_ms());
    round_peer_left(shell->round, peer);
    reserve_peer_left(shell->reserve, peer);
    round_stir(shell->round);
    finish_step(shell);
}

/* A merge ends with a commit, or with a step that finds the store damaged. */
static void resume_after_merge(struct shell *shell)
{
    bool was_merging = shell->was_merging;
    shell->was_merging = catalogue_is_merging(shell->catalogue);
    if (was_merging && !shell->was_merging)
        peers_resume(shell->peers);
}

static void on_work(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct shell *shell = arg;
    set_work_timers(shell, NEVER);
    negotiator_work(shell->core, daemon_now_ms());
    finish_step(shell);
    resume_after_merge(shell);
}

static enum writer_state release_durable(struct shell *shell, struct error *err)
{
    uint64_t durable;
    enum writer_state state = writer_progress(shell->writer, &durable, err);
    catalogue_notice_commit(shell->catalogue);
    peers_release(shell->peers, durable);
    if (shell->upkeep)
        upkeep_notice_commit(shell->upkeep, durable);
    return state;
}

/* Once the writer has given up, the core knows what the disk never will: a restart mends that. */
static void on_committed(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct shell *shell = arg;
    struct error err;
    enum writer_state state = release_durable(shell, &err);
    if (state == WRITER_FAILED) {
        daemon_fail(shell->daemon, &err);
        return;
    }
    reserve_notice_commit(shell->reserve, state == WRITER_STALLED ? &err : NULL);
    resume_after_merge(shell);
    schedule_work(shell);
}

/* NULL on failure. */
static struct negotiator *create_core(const struct shell *shell, struct error *err)
{
    const struct daemon *daemon = shell->daemon;
    struct negotiator_setup setup = {
        .context = daemon->context,
        .kinds = shell->kinds,
        .settings = daemon->settings,
        .store = lmdb_store_reader(shell->store),
        .notes = daemon->notes,
        .catalogue = shell->catalogue,
    };
    struct negotiator *core = negotiator_create(&setup, daemon_now_ms(), err);
    if (!core)
        error_wrap(err, (struct origin){.file = shell->directory}, "cannot take up the queue");
    return core;
}

/* Without a store, only the settings can be at fault. But the real one will need it up to date. */
static bool check_settings(void *arg, const struct settings *proposed, UNUSED struct notes notes,
                           struct error *err)
{
    const struct shell *shell = arg;
    struct negotiator_setup setup = {shell->daemon->context, shell->kinds, .settings = proposed};
    OWNED(negotiator) *trial = negotiator_create(&setup, daemon_now_ms(), err);
    return trial && reserve_check_writable(shell->reserve, err) &&
           web_check(shell->web, proposed, err);
}

static void dismiss_if_forgotten(void *arg, const struct caller *caller)
{
    const struct shell *shell = arg;
    if (requests_peer_is_machine(shell->core, caller->id) ||
        requests_peer_is_calling(shell->core, caller->id))
        peers_dismiss(shell->peers, caller->id);
}

/* Once the disk has caught up, a new core finds there all that the old one has promised. */
static void replace_core(void *arg)
{
    struct shell *shell = arg;
    peers_reconsider(shell->peers);
    requests_release_agents(shell->core);
    finish_step(shell);
    peers_each(shell->peers, dismiss_if_forgotten, shell);
    writer_flush(shell->writer);
    g_clear_pointer(&shell->core, negotiator_destroy);
    struct error err;
    shell->core = release_durable(shell, &err) == WRITER_SOUND ? create_core(shell, &err) : NULL;
    if (!shell->core) {
        g_clear_pointer(&shell->web, web_destroy);
        peers_stop_listening(shell->peers);
        daemon_fail(shell->daemon, &err);
        return;
    }
    peers_each(shell->peers, on_connected, shell);
    upkeep_stir(shell->upkeep);
    web_renew(shell->web);
    finish_step(shell);
}

static void on_hangup(void *arg)
{
    const struct shell *shell = arg;
    if (shell->round)
        round_hangup(shell->round);
}

static bool has_all_machines(void *arg)
{
    const struct shell *shell = arg;
    return !round_puts_off(shell->round, 0,
                           &(struct message){MESSAGE_QUERY, .query.subject = QUERY_SLOTS});
}

static bool open_queue(struct shell *shell, struct error *err)
{
    shell->directory =
        g_build_filename(shell->daemon->settings->host.spool_dir, LMDB_STORE_PLACE, NULL);
    shell->store = lmdb_store_open(shell->directory, err);
    if (!shell->store)
        return false;
    shell->catalogue = catalogue_create(lmdb_store_reader(shell->store));
    shell->was_merging = catalogue_is_merging(shell->catalogue);
    shell->core = create_core(shell, err);
    shell->writer = shell->core ? writer_create(shell->store, err) : NULL;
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

    shell->web = web_create(
        (struct web_setup){shell->daemon, &shell->core, has_all_machines, finish_step, shell}, err);
    if (!shell->web)
        return false;
    struct wire wire = {shell->daemon->context, shell->kinds};
    struct peers_handlers handlers = {on_connected, on_received, on_disconnected, shell};
    shell->peers = peers_create(shell->daemon, wire, handlers, err);
    if (!shell->peers)
        return false;
    shell->round = round_create(shell->daemon, shell->peers, &shell->core);
    shell->reserve = reserve_create((struct reserve_setup){
        shell->daemon, shell->store, shell->peers, &shell->core, deliver, shell});
    shell->upkeep = upkeep_create(
        (struct upkeep_setup){shell->daemon, shell->store, &shell->core, finish_step, shell});
    reconfig_set_hooks(
        shell->daemon->reconfig,
        (struct reconfig_hooks){check_settings, replace_core, on_hangup, "agent", shell});
    return true;
}

/* Whoever's request became durable should hear so, or a submitter would submit again. */
static int wind_down(struct shell *shell, int status)
{
    peers_stop_listening(shell->peers);
    g_clear_pointer(&shell->web, web_destroy);
    g_clear_pointer(&shell->round, round_destroy);
    g_clear_pointer(&shell->reserve, reserve_destroy);
    g_clear_pointer(&shell->upkeep, upkeep_destroy);
    set_work_timers(shell, NEVER);
    event_del(shell->committed);
    writer_flush(shell->writer);
    struct error err;
    if (release_durable(shell, &err) != WRITER_SOUND && status == EXIT_SUCCESS)
        status = daemon_fail(shell->daemon, &err);
    event_base_loop(shell->daemon->base, EVLOOP_NONBLOCK);
    return status;
}

static void shell_clear(struct shell *shell)
{
    web_destroy(shell->web);
    peers_destroy(shell->peers);
    g_clear_pointer(&shell->committed, event_free);
    g_clear_pointer(&shell->work_due, event_free);
    g_clear_pointer(&shell->work_overdue, event_free);
    writer_destroy(shell->writer);
    negotiator_destroy(shell->core);
    catalogue_destroy(shell->catalogue);
    lmdb_store_close(shell->store);
    g_free(shell->directory);
    resource_kinds_destroy(shell->kinds);
    daemon_destroy(shell->daemon);
}

int main(int argc, char **argv)
{
    /* Left to itself the allocator raises this, and keeps what a large submission has passed
     * through. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
    __attribute__((cleanup(shell_clear))) struct shell shell = {
        .daemon = daemon_start(argc, argv, "negotiator"),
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
