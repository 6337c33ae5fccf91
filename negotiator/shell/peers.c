#include "negotiator/shell/peers.h"

#include <inttypes.h>

#include "negotiator/shell/door.h"

enum {
    HELD_PAUSE_BYTES = 1 << 20,
    HELD_OVERHEAD_BYTES = 256, /* so that tiny frames count too */
};

struct peers {
    struct daemon *daemon;
    struct wire wire;
    struct peers_handlers handlers;
    struct door *door;
    bool listening;
    GHashTable *by_id;
    peer_id last_id;
    GQueue held;     /* struct held_frame */
    GArray *put_off; /* peer_id, in the order of asking */
    uint64_t durable_batch;
};

struct peer {
    struct caller caller;
    struct peers *peers;
    struct pass *pass;
    struct connection *connection;
    size_t held_bytes;
    GBytes *put_off; /* the frame that it sent last, or NULL */
    bool dismissed;  /* its last frame is on the way */
    bool departed;   /* the handlers have been told so */
};

struct held_frame {
    peer_id to;
    uint64_t after_batch;
    GBytes *bytes; /* empty if it only ends the connection */
    bool last;
};

static void held_frame_destroy(void *arg)
{
    struct held_frame *frame = arg;
    g_bytes_unref(frame->bytes);
    g_free(frame);
}

static size_t held_frame_cost(const struct held_frame *frame)
{
    return g_bytes_get_size(frame->bytes) + HELD_OVERHEAD_BYTES;
}

static void regulate(struct peer *peer)
{
    connection_pause(peer->connection, peer->dismissed || peer->put_off ||
                                           peer->held_bytes > HELD_PAUSE_BYTES ||
                                           !peer->peers->listening);
}

static void send_frame(struct peer *peer, const struct held_frame *frame)
{
    if (g_bytes_get_size(frame->bytes) > 0)
        connection_send(peer->connection, g_bytes_get_data(frame->bytes, NULL),
                        g_bytes_get_size(frame->bytes));
    if (frame->last)
        connection_finish(peer->connection);
    peer->held_bytes -= held_frame_cost(frame);
    regulate(peer);
}

void peers_release(struct peers *peers, uint64_t durable_batch)
{
    peers->durable_batch = durable_batch;
    struct held_frame *frame;
    while ((frame = g_queue_peek_head(&peers->held)) && frame->after_batch <= durable_batch) {
        struct peer *peer = g_hash_table_lookup(peers->by_id, &frame->to);
        if (peer)
            send_frame(peer, frame);
        held_frame_destroy(g_queue_pop_head(&peers->held));
    }
}

/* Takes `bytes`. The frame waits behind all earlier ones, whatever its batch, unless it is urgent.
 */
static void hold(struct peer *peer, GBytes *bytes, uint64_t after_batch)
{
    struct peers *peers = peer->peers;
    bool is_urgent = after_batch == PEERS_AT_ONCE && peer->held_bytes == 0;
    struct held_frame *frame = g_new(struct held_frame, 1);
    *frame = (struct held_frame){peer->caller.id, after_batch == PEERS_AT_ONCE ? 0 : after_batch,
                                 bytes, .last = peer->dismissed};
    peer->held_bytes += held_frame_cost(frame);
    (is_urgent ? g_queue_push_head : g_queue_push_tail)(&peers->held, frame);
    peers_release(peers, peers->durable_batch);
    regulate(peer);
}

static void note_fault(const struct peer *peer, const char *cause)
{
    note(&peer->peers->daemon->notes, LOG_LEVEL_WARNING, "peer %" PRIu64 ": %s (%s)",
         peer->caller.id, cause, peer->caller.user);
}

static void refuse(struct peer *peer, const char *cause, uint64_t after_batch)
{
    note_fault(peer, cause);
    struct message failure = {.kind = MESSAGE_FAILURE, .failure = (char *)cause};
    hold(peer, wire_encode(&peer->peers->wire, &failure), after_batch);
}

/* Neither end speaks before it has read the letter. */
static bool put_through(const struct peer *peer, const struct message *message)
{
    if (message->kind != MESSAGE_CALL || message->call.step != CALL_GO || !message->call.ticket)
        return true;
    const struct peer *other = g_hash_table_lookup(peer->peers->by_id, &message->call.ticket);
    return other && connection_splice(peer->connection, other->connection);
}

void peers_post(struct peers *peers, const struct letter *letter, uint64_t after_batch)
{
    struct peer *peer = g_hash_table_lookup(peers->by_id, &letter->to);
    if (peer && !put_through(peer, &letter->message))
        peers_dismiss(peers, letter->to);
    if (!peer || peer->dismissed)
        return;
    g_autoptr(GBytes) bytes = wire_encode(&peers->wire, &letter->message);
    struct error err;
    if (frame_check_length(g_bytes_get_size(bytes), false, &err)) {
        hold(peer, g_steal_pointer(&bytes), after_batch);
    } else {
        error_wrap(&err, NOWHERE, "cannot send %s", wire_kind_name(letter->message.kind));
        refuse(peer, err.cause, after_batch);
    }
}

static void part_with(void *arg, const char *cause)
{
    struct peer *peer = arg;
    peer->dismissed = true;
    refuse(peer, cause, 0);
}

static void answer_loan(struct peer *peer, const struct loan_message *loan)
{
    struct peers *peers = peer->peers;
    AUTO_MESSAGE answer = {.kind = MESSAGE_PAGE, .page.ads = classad_array_create()};
    g_ptr_array_add(answer.page.ads, classad_create(peers->wire.context));
    struct error err;
    if (door_lend(peers->door, peer->pass, loan, answer.page.ads->pdata[0], &err))
        hold(peer, wire_encode(&peers->wire, &answer), PEERS_AT_ONCE);
    else
        refuse(peer, err.cause, PEERS_AT_ONCE);
}

static void on_frame(void *arg, const uint8_t *bytes, size_t length)
{
    struct peer *peer = arg;
    struct peers *peers = peer->peers;
    AUTO_MESSAGE message = {0};
    struct error err;
    if (!wire_decode(&peers->wire, bytes, length, &message, &err)) {
        part_with(peer, err.cause);
    } else if (message.kind == MESSAGE_LOAN) {
        answer_loan(peer, &message.loan);
    } else if (!peers->handlers.received(peers->handlers.arg, &peer->caller, &message)) {
        peer->put_off = g_bytes_new(bytes, length);
        g_array_append_val(peers->put_off, peer->caller.id);
        regulate(peer);
    }
}

void peers_resume(struct peers *peers)
{
    g_autoptr(GArray) ids = peers->put_off;
    peers->put_off = g_array_new(false, false, sizeof(peer_id));
    for (guint i = 0; peers->listening && i < ids->len; i++) {
        struct peer *peer = g_hash_table_lookup(peers->by_id, &g_array_index(ids, peer_id, i));
        if (!peer || peer->dismissed)
            continue;
        g_autoptr(GBytes) frame = g_steal_pointer(&peer->put_off);
        on_frame(peer, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame));
        regulate(peer);
    }
}

void peers_dismiss(struct peers *peers, peer_id id)
{
    struct peer *peer = g_hash_table_lookup(peers->by_id, &id);
    if (!peer || peer->dismissed)
        return;
    peer->dismissed = true;
    hold(peer, g_bytes_new(NULL, 0), 0);
}

void peers_turn_away(struct peers *peers, peer_id id, const char *cause)
{
    struct peer *peer = g_hash_table_lookup(peers->by_id, &id);
    peer->dismissed = true;
    refuse(peer, cause, PEERS_AT_ONCE);
}

void peers_each(struct peers *peers, void (*visit)(void *arg, const struct caller *caller),
                void *arg)
{
    GHashTableIter at;
    g_hash_table_iter_init(&at, peers->by_id);
    for (void *peer; g_hash_table_iter_next(&at, NULL, &peer);)
        if (!((const struct peer *)peer)->departed)
            visit(arg, &((const struct peer *)peer)->caller);
}

static void tell_of_departure(struct peer *peer)
{
    const struct peers *peers = peer->peers;
    bool is_news = !peer->departed;
    peer->departed = peer->dismissed = true;
    if (is_news && peers->listening)
        peers->handlers.disconnected(peers->handlers.arg, peer->caller.id);
}

static void on_closed(void *arg, const char *cause)
{
    struct peer *peer = arg;
    struct peers *peers = peer->peers;
    peer_id id = peer->caller.id;
    if (cause)
        note_fault(peer, cause);
    note(&peers->daemon->notes, LOG_LEVEL_DEBUG, "peer %" PRIu64 " left", id);
    tell_of_departure(peer);
    g_hash_table_remove(peers->by_id, &id);
}

void peers_expel(struct peers *peers, peer_id id, const char *cause)
{
    struct peer *peer = g_hash_table_lookup(peers->by_id, &id);
    if (!peer->dismissed)
        part_with(peer, cause);
    tell_of_departure(peer);
}

static void check_passes(void *arg, const char *token_id)
{
    struct peers *peers = arg;
    GHashTableIter at;
    g_hash_table_iter_init(&at, peers->by_id);
    for (struct peer *peer; g_hash_table_iter_next(&at, NULL, (void **)&peer);) {
        struct error err;
        if (peer->dismissed || (token_id && !g_str_equal(peer->pass->token.id, token_id)) ||
            door_confirms(peers->door, peer->pass, &err))
            continue;
        peers_expel(peers, peer->caller.id, err.cause);
    }
}

void peers_reconsider(struct peers *peers)
{
    check_passes(peers, NULL);
}

/* To drop a daemon that is only stalled would put the claims of its machine at risk. */
static int64_t patience_ms(const struct peers *peers, enum role role)
{
    bool may_be_daemon = role == ROLE_MACHINE || role == ROLE_ADMINISTRATOR;
    return may_be_daemon ? 0 : peers->daemon->settings->host.connection_timeout_ms;
}

static void on_entered(void *arg, struct channel channel, struct pass *pass)
{
    struct peers *peers = arg;
    struct peer *peer = g_new(struct peer, 1);
    struct connection_handlers handlers = {.frame = on_frame, .closed = on_closed, .arg = peer};
    *peer = (struct peer){
        .caller = {++peers->last_id, pass->name, pass->role},
        .peers = peers,
        .pass = pass,
        .connection = connection_accept(peers->daemon->base, channel, handlers),
    };
    connection_hurry(peer->connection);
    connection_guard(peer->connection, patience_ms(peers, pass->role), part_with);
    g_hash_table_insert(peers->by_id, &peer->caller.id, peer);

    note(&peers->daemon->notes, LOG_LEVEL_DEBUG, "peer %" PRIu64 " is the %s %s, at %s",
         peer->caller.id, role_names[pass->role], pass->name,
         pass->address ? pass->address : "this host");
    peers->handlers.connected(peers->handlers.arg, &peer->caller);
}

static void peer_destroy(void *arg)
{
    struct peer *peer = arg;
    connection_destroy(peer->connection);
    g_bytes_unref(peer->put_off);
    door_return(peer->peers->door, peer->pass);
    g_free(peer);
}

struct peers *peers_create(struct daemon *daemon, struct wire wire, struct peers_handlers handlers,
                           struct error *err)
{
    struct peers *peers = g_new(struct peers, 1);
    *peers = (struct peers){
        .daemon = daemon,
        .wire = wire,
        .handlers = handlers,
        .by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, peer_destroy),
        .put_off = g_array_new(false, false, sizeof(peer_id)),
    };
    peers->door = door_create(daemon, (struct door_handlers){on_entered, check_passes, peers}, err);
    peers->listening = peers->door != NULL;
    if (peers->listening)
        return peers;
    peers_destroy(peers);
    return NULL;
}

void peers_stop_listening(struct peers *peers)
{
    door_shut(peers->door);
    peers->listening = false;
    GHashTableIter at;
    g_hash_table_iter_init(&at, peers->by_id);
    for (void *peer; g_hash_table_iter_next(&at, NULL, &peer);)
        regulate(peer);
}

void peers_destroy(struct peers *peers)
{
    if (!peers)
        return;
    g_hash_table_unref(peers->by_id);
    door_destroy(peers->door);
    g_queue_clear_full(&peers->held, held_frame_destroy);
    g_array_unref(peers->put_off);
    g_free(peers);
}
