#include "common/net/connection.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>

#include "common/net/local_socket.h"

enum {
    FINISH_PATIENCE_S = 10
};

enum phase {
    PHASE_GREETING,
    PHASE_OPEN,
    PHASE_FINISHING, /* only what is unsent remains */
    PHASE_OVER,      /* the owner is yet to hear of it */
    PHASE_CLOSED,
};

/* Whatever happens changes the state, and advance() alone calls the handlers. */
struct connection {
    struct bufferevent *socket;
    struct event *nudge; /* calls advance() from the event loop */
    struct connection_handlers handlers;
    enum phase phase;
    char *cause;
    bool accepted;
    bool paused;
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
    bool congested = connection->accepted && unsent_bytes(connection) > UNSENT_PAUSE_BYTES;
    return connection->phase <= PHASE_OPEN && !connection->paused && !congested;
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
    connection->cause = g_strdup(cause);
    bufferevent_disable(connection->socket, EV_READ | EV_WRITE);
    nudge(connection);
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

/* False if no whole frame has come. */
static bool take_next_frame(struct connection *connection)
{
    struct evbuffer *input = bufferevent_get_input(connection->socket);
    uint32_t header;
    if (evbuffer_copyout(input, &header, sizeof header) < FRAME_HEADER_BYTES)
        return false;
    size_t length = g_ntohl(header), whole = FRAME_HEADER_BYTES + length;
    struct error err;
    if (!frame_check_length(length, connection->phase == PHASE_GREETING, &err)) {
        end(connection, err.cause);
        return false;
    }
    if (evbuffer_get_length(input) < whole)
        return false;
    take_frame(connection, evbuffer_pullup(input, (ssize_t)whole) + FRAME_HEADER_BYTES, length);
    evbuffer_drain(input, whole);
    return true;
}

/* Reading stops while frames are not taken, so the input never holds much more than one. */
static void regulate_reading(struct connection *connection)
{
    bool reading = bufferevent_get_enabled(connection->socket) & EV_READ;
    if (takes_frames(connection) != reading)
        (reading ? bufferevent_disable : bufferevent_enable)(connection->socket, EV_READ);
}

static void advance(struct connection *connection)
{
    connection->in_handler = true;
    while (takes_frames(connection) && take_next_frame(connection))
        continue;
    regulate_reading(connection);
    if (connection->phase == PHASE_FINISHING && unsent_bytes(connection) == 0)
        end(connection, NULL);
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

static void on_trouble(struct bufferevent *socket, short what, void *arg)
{
    struct connection *connection = arg;
    int fault = what & BEV_EVENT_ERROR ? EVUTIL_SOCKET_ERROR() : 0;
    if (what & BEV_EVENT_TIMEOUT)
        end(connection, "the other side does not read what it is sent");
    else if (fault && fault != EPIPE && fault != ECONNRESET)
        end(connection, g_strerror(fault));
    else if (what & BEV_EVENT_WRITING)
        connection->unwritable = true;
    else if (!takes_frames(connection))
        bufferevent_disable(socket, EV_READ); /* The end will be read again, in its turn. */
    else if (evbuffer_get_length(bufferevent_get_input(socket)) > 0)
        end(connection, "the other side left in the middle of a message");
    else
        end(connection, NULL);
    advance(connection);
}

static struct connection *connection_create(struct event_base *base, int fd, bool accepted,
                                            struct connection_handlers handlers)
{
    frame_greet(fd);
    evutil_make_socket_nonblocking(fd);
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){
        .socket = bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE),
        .nudge = event_new(base, -1, 0, on_nudge, connection),
        .handlers = handlers,
        .accepted = accepted,
    };
    bufferevent_setcb(connection->socket, on_traffic, on_traffic, on_trouble, connection);
    bufferevent_set_max_single_write(connection->socket, UNSENT_PAUSE_BYTES);
    regulate_reading(connection);
    return connection;
}

struct connection *connection_dial(struct event_base *base, const char *path,
                                   struct connection_handlers handlers, struct error *err)
{
    int fd = local_socket_connect(path, false, err);
    return fd < 0 ? NULL : connection_create(base, fd, false, handlers);
}

struct connection *connection_adopt(struct event_base *base, int fd,
                                    struct connection_handlers handlers)
{
    return connection_create(base, fd, true, handlers);
}

void connection_destroy(struct connection *connection)
{
    if (!connection)
        return;
    connection->phase = PHASE_CLOSED;
    connection->destroyed = true;
    if (connection->in_handler)
        return;
    event_free(connection->nudge);
    bufferevent_free(connection->socket);
    g_free(connection->cause);
    g_free(connection);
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
    bufferevent_set_timeouts(connection->socket, NULL,
                             &(struct timeval){.tv_sec = FINISH_PATIENCE_S});
    nudge(connection);
}
