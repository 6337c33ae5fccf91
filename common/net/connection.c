#include "common/net/connection.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <sys/socket.h>

#include "common/instant.h"
#include "common/net/local_socket.h"

enum {
    FINISH_PATIENCE_MS = 10000,
    HURRIED_FRAMES = 4,
};

enum phase {
    PHASE_GREETING,
    PHASE_OPEN,
    PHASE_FINISHING, /* only what is unsent remains */
    PHASE_LINGERING, /* all has been sent, and the peer is yet to close */
    PHASE_OVER,      /* the owner is yet to hear of it */
    PHASE_CLOSED,
};

/* Whatever happens changes the state, and advance() alone calls the handlers. */
struct connection {
    struct bufferevent *socket;
    struct event *nudge; /* calls advance() from the event loop */
    struct event *alarm; /* for a peer that is too slow */
    struct connection_handlers handlers;
    void (*refuse)(void *arg, const char *cause); /* or NULL */
    struct connection *partner;                   /* while it is spliced */
    int64_t patience_ms;
    enum phase phase;
    int hurried_frames; /* still to come */
    char *cause;
    bool accepted;
    bool is_remote;
    bool paused;
    bool refused;
    bool overdue;    /* the alarm has rung */
    bool severed;    /* TLS has ended both ways, perhaps for `cause`; frames may be still to take */
    bool unwritable; /* the peer has left, but its last frames may be still to read */
    bool in_handler;
    bool destroyed; /* by that handler */
};

static size_t unsent_bytes(const struct connection *connection)
{
    if (connection->unwritable)
        return 0;
    return evbuffer_get_length(bufferevent_get_output(connection->socket));
}

static bool takes_frames(const struct connection *connection)
{
    bool congested = connection->partner
                         ? unsent_bytes(connection->partner) > SPLICE_FRAME_LIMIT_BYTES
                         : connection->accepted && unsent_bytes(connection) > UNSENT_PAUSE_BYTES;
    return connection->phase <= PHASE_OPEN && !connection->paused && !connection->refused &&
           !congested;
}

static void nudge(struct connection *connection)
{
    event_active(connection->nudge, 0, 0);
}

static void end(struct connection *connection, const char *cause)
{
    if (connection->phase >= PHASE_OVER)
        return;
    connection->phase = PHASE_OVER;
    if (!connection->cause)
        connection->cause = g_strdup(cause);
    evtimer_del(connection->alarm);
    bufferevent_disable(connection->socket, EV_READ | EV_WRITE);
    nudge(connection);
}

static void refuse(struct connection *connection, const char *cause)
{
    connection->refused = true;
    if (connection->refuse && connection->phase == PHASE_OPEN)
        connection->refuse(connection->handlers.arg, cause);
    else
        end(connection, cause);
}

static void take_frame(struct connection *connection, const uint8_t *bytes, size_t length)
{
    struct error err;
    if (connection->phase == PHASE_OPEN)
        connection->handlers.frame(connection->handlers.arg, bytes, length);
    else if (frame_check_greeting(bytes, length, &err))
        connection->phase = PHASE_OPEN;
    else
        end(connection, err.cause);
}

static bool check_length(const struct connection *connection, size_t length, struct error *err)
{
    if (connection->partner && length > SPLICE_FRAME_LIMIT_BYTES)
        return error_set(err, "a piece of %zu bytes is too large to pass on", length);
    return frame_check_length(length, connection->phase == PHASE_GREETING, err);
}

static void pass_on(struct evbuffer *input, size_t length, const struct connection *to)
{
    if (to->phase <= PHASE_OPEN && !to->unwritable)
        evbuffer_remove_buffer(input, bufferevent_get_output(to->socket), length);
    else
        evbuffer_drain(input, length);
}

/* Libevent changes no priority of an event that is about to run, so it may take another frame. */
static void count_hurried_frame(struct connection *connection)
{
    int usual = event_base_get_npriorities(bufferevent_get_base(connection->socket)) / 2;
    if (connection->hurried_frames > 1 || bufferevent_priority_set(connection->socket, usual) == 0)
        connection->hurried_frames--;
}

/* False if no whole frame has come. */
static bool take_next_frame(struct connection *connection)
{
    struct evbuffer *input = bufferevent_get_input(connection->socket);
    uint32_t header;
    if (evbuffer_copyout(input, &header, sizeof header) < FRAME_HEADER_BYTES)
        return false;
    size_t length = g_ntohl(header), whole = FRAME_HEADER_BYTES + length;
    struct error err;
    if (!check_length(connection, length, &err)) {
        refuse(connection, err.cause);
        return false;
    }
    if (evbuffer_get_length(input) < whole)
        return false;
    evtimer_del(connection->alarm);
    connection->overdue = false;
    if (connection->partner) {
        pass_on(input, whole, connection->partner);
        return true;
    }
    if (connection->hurried_frames > 0)
        count_hurried_frame(connection);
    take_frame(connection, evbuffer_pullup(input, (ssize_t)whole) + FRAME_HEADER_BYTES, length);
    evbuffer_drain(input, whole);
    return true;
}

static size_t untaken_bytes(const struct connection *connection)
{
    return evbuffer_get_length(bufferevent_get_input(connection->socket));
}

/* Reading stops while frames are not taken, so the input never holds much more than one. */
static void regulate_reading(struct connection *connection)
{
    bool reading = bufferevent_get_enabled(connection->socket) & EV_READ;
    if ((takes_frames(connection) || connection->phase == PHASE_LINGERING) != reading)
        (reading ? bufferevent_disable : bufferevent_enable)(connection->socket, EV_READ);
}

static void set_alarm(struct connection *connection, int64_t patience_ms)
{
    struct timeval patience = timeval_of(patience_ms);
    connection->overdue = false;
    evtimer_add(connection->alarm, &patience);
}

/* The clock runs from a frame's first byte, but not while it is we who do not read. */
static void time_frame(struct connection *connection)
{
    bool awaited = connection->patience_ms > 0 && takes_frames(connection) &&
                   (connection->phase == PHASE_GREETING || untaken_bytes(connection) > 0);
    if (!awaited)
        evtimer_del(connection->alarm);
    else if (connection->overdue)
        refuse(connection, "a message took longer than CONNECTION_TIMEOUT to arrive");
    else if (!evtimer_pending(connection->alarm, NULL))
        set_alarm(connection, connection->patience_ms);
}

/* To close with input unread would reset a TCP connection, and the peer could lose our last frames.
 * So it is the peer that closes, once it has read to our end. */
static void linger(struct connection *connection)
{
    connection->phase = PHASE_LINGERING;
    shutdown(bufferevent_getfd(connection->socket), SHUT_WR);
    set_alarm(connection, FINISH_PATIENCE_MS);
}

static void wind_down(struct connection *connection)
{
    evbuffer_drain(bufferevent_get_input(connection->socket), untaken_bytes(connection));
    bool sent = connection->phase == PHASE_FINISHING && unsent_bytes(connection) == 0;
    if (sent && connection->is_remote)
        linger(connection);
    else if (sent || (connection->phase == PHASE_LINGERING && connection->overdue))
        end(connection, NULL);
}

static const char *cause_of_leaving(const struct connection *connection)
{
    bool cut_short = takes_frames(connection) && untaken_bytes(connection) > 0;
    return cut_short ? "the other side left in the middle of a message" : NULL;
}

static void wake_partner(const struct connection *connection)
{
    struct connection *partner = connection->partner;
    if (partner && takes_frames(partner) && !(bufferevent_get_enabled(partner->socket) & EV_READ))
        nudge(partner);
}

static void advance(struct connection *connection)
{
    wake_partner(connection);
    connection->in_handler = true;
    while (takes_frames(connection) && take_next_frame(connection))
        continue;
    if (connection->severed)
        end(connection, cause_of_leaving(connection));
    if (connection->phase <= PHASE_OPEN)
        time_frame(connection);
    if (connection->phase == PHASE_FINISHING || connection->phase == PHASE_LINGERING)
        wind_down(connection);
    regulate_reading(connection);
    if (connection->phase == PHASE_OVER) {
        connection->phase = PHASE_CLOSED;
        connection->handlers.closed(connection->handlers.arg, connection->cause);
    }
    connection->in_handler = false;
    if (connection->destroyed)
        connection_destroy(connection);
}

static void on_nudge(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    advance(arg);
}

static void on_traffic(UNUSED struct bufferevent *socket, void *arg)
{
    advance(arg);
}

static void on_alarm(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct connection *connection = arg;
    connection->overdue = true;
    advance(connection);
}

/* Libevent tells of TLS's end before it hands over what it has just read, so this only notes it. */
static void sever(struct connection *connection, const char *cause)
{
    if (!connection->cause)
        connection->cause = g_strdup(cause);
    connection->severed = true;
    nudge(connection);
}

/* NULL if the peer has merely left. */
static const char *fault_of(struct bufferevent *socket, short what)
{
    int fault = what & BEV_EVENT_ERROR ? EVUTIL_SOCKET_ERROR() : 0;
    if (what & BEV_EVENT_TIMEOUT)
        return "the other side does not read what it is sent";
    const char *in_tls = ERR_reason_error_string(bufferevent_get_openssl_error(socket));
    return in_tls || !fault || fault == EPIPE || fault == ECONNRESET ? in_tls : g_strerror(fault);
}

static void on_trouble(struct bufferevent *socket, short what, void *arg)
{
    struct connection *connection = arg;
    const char *fault = fault_of(socket, what);
    if (connection->is_remote) {
        sever(connection, fault);
        return;
    }
    if (fault)
        end(connection, fault);
    else if (what & BEV_EVENT_WRITING)
        connection->unwritable = true;
    else if (!takes_frames(connection))
        bufferevent_disable(socket, EV_READ); /* The end will be read again, in its turn. */
    else
        end(connection, cause_of_leaving(connection));
    advance(connection);
}

static struct bufferevent *buffer_channel(struct event_base *base, struct channel channel)
{
    evutil_make_socket_nonblocking(channel.fd);
    if (!channel.tls)
        return bufferevent_socket_new(base, channel.fd, BEV_OPT_CLOSE_ON_FREE);
    return bufferevent_openssl_socket_new(base, channel.fd, channel.tls, BUFFEREVENT_SSL_OPEN,
                                          BEV_OPT_CLOSE_ON_FREE);
}

static struct connection *connection_create(struct event_base *base, struct channel channel,
                                            enum phase phase, struct connection_handlers handlers)
{
    if (phase == PHASE_GREETING)
        channel_greet(&channel);
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){
        .socket = buffer_channel(base, channel),
        .nudge = event_new(base, -1, 0, on_nudge, connection),
        .alarm = evtimer_new(base, on_alarm, connection),
        .handlers = handlers,
        .phase = phase,
        .is_remote = channel.tls != NULL,
    };
    bufferevent_setcb(connection->socket, on_traffic, on_traffic, on_trouble, connection);
    bufferevent_set_max_single_write(connection->socket, UNSENT_PAUSE_BYTES);
    regulate_reading(connection);
    return connection;
}

struct connection *connection_dial(struct event_base *base, const char *path,
                                   struct connection_handlers handlers, struct error *err)
{
    struct channel channel = {.fd = local_socket_connect(path, false, err)};
    return channel.fd < 0 ? NULL : connection_create(base, channel, PHASE_GREETING, handlers);
}

struct connection *connection_resume(struct event_base *base, struct channel channel,
                                     struct connection_handlers handlers)
{
    return connection_create(base, channel, PHASE_OPEN, handlers);
}

struct connection *connection_accept(struct event_base *base, struct channel channel,
                                     struct connection_handlers handlers)
{
    struct connection *connection = connection_create(base, channel, PHASE_GREETING, handlers);
    connection->accepted = true;
    return connection;
}

struct connection *connection_adopt(struct event_base *base, int fd,
                                    struct connection_handlers handlers)
{
    return connection_accept(base, (struct channel){.fd = fd}, handlers);
}

void connection_guard(struct connection *connection, int64_t patience_ms,
                      void (*refuse_frame)(void *arg, const char *cause))
{
    connection->patience_ms = patience_ms;
    connection->refuse = refuse_frame;
    nudge(connection);
}

void connection_destroy(struct connection *connection)
{
    if (!connection)
        return;
    struct connection *partner = g_steal_pointer(&connection->partner);
    if (partner) {
        partner->partner = NULL;
        connection_finish(partner);
    }
    connection->phase = PHASE_CLOSED;
    connection->destroyed = true;
    if (connection->in_handler)
        return;
    event_free(connection->nudge);
    event_free(connection->alarm);
    bufferevent_free(connection->socket);
    g_free(connection->cause);
    g_free(connection);
}

/* After a write over TLS libevent defers a callback, which keeps the socket until it has run. */
void connection_loop_destroy(struct event_base *base)
{
    event_base_loop(base, EVLOOP_NONBLOCK);
    event_base_free(base);
}

void connection_send(struct connection *connection, const uint8_t *bytes, size_t length)
{
    if (connection->phase > PHASE_OPEN || connection->unwritable)
        return;
    struct error err;
    uint32_t header = g_htonl(length);
    if (!frame_check_length(length, false, &err))
        end(connection, err.cause);
    else if (unsent_bytes(connection) + length > UNSENT_LIMIT_BYTES)
        end(connection, "the other side does not read what it is sent");
    else if (bufferevent_write(connection->socket, &header, sizeof header) < 0 ||
             (length > 0 && bufferevent_write(connection->socket, bytes, length) < 0))
        end(connection, g_strerror(ENOMEM));
}

/* A transfer always has more to do, and must not keep the daemon's idle work from being done. */
static void take_partner(struct connection *connection, struct connection *partner)
{
    int lowest = event_base_get_npriorities(bufferevent_get_base(connection->socket)) - 1;
    bufferevent_priority_set(connection->socket, lowest);
    connection->partner = partner;
    connection->patience_ms = 0;
    nudge(connection);
}

bool connection_splice(struct connection *one, struct connection *other)
{
    if (one->partner || other->partner)
        return one->partner == other;
    take_partner(one, other);
    take_partner(other, one);
    return true;
}

void connection_hurry(struct connection *connection)
{
    if (!connection->is_remote && bufferevent_priority_set(connection->socket, 0) == 0)
        connection->hurried_frames = HURRIED_FRAMES;
}

void connection_pause(struct connection *connection, bool paused)
{
    if (connection->paused && !paused)
        nudge(connection);
    connection->paused = paused;
}

void connection_finish(struct connection *connection)
{
    if (connection->phase > PHASE_OPEN)
        return;
    connection->phase = PHASE_FINISHING;
    struct timeval patience = timeval_of(FINISH_PATIENCE_MS);
    bufferevent_set_timeouts(connection->socket, NULL, &patience);
    nudge(connection);
}
