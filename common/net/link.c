#include "common/net/link.h"

#include "common/net/dial.h"

/* A peer that restarts is back in milliseconds; one that stays away should cost nothing. */
enum {
    FIRST_DELAY_US = 5000,
    LAST_DELAY_US = G_USEC_PER_SEC,
};

struct link {
    char *path; /* or NULL, and then there are the next four */
    struct route *route;
    const struct notes *notes;
    struct dial *dial; /* the one under way, or NULL */
    char *failure;     /* of the last */
    struct link_handlers handlers;
    struct event *timer;
    struct connection *connection; /* NULL while down */
    int64_t up_since_us;
    int64_t delay_us;
};

static void dial_later(struct link *link)
{
    link->delay_us = CLAMP(2 * link->delay_us, FIRST_DELAY_US, LAST_DELAY_US);
    event_add(link->timer, &(struct timeval){.tv_sec = link->delay_us / G_USEC_PER_SEC,
                                             .tv_usec = link->delay_us % G_USEC_PER_SEC});
}

static void on_frame(void *arg, const uint8_t *bytes, size_t length)
{
    struct link *link = arg;
    link->handlers.frame(link->handlers.arg, bytes, length);
}

static void on_closed(void *arg, const char *cause)
{
    link_reset(arg, cause);
}

static struct connection_handlers handlers_of(struct link *link)
{
    return (struct connection_handlers){.frame = on_frame, .closed = on_closed, .arg = link};
}

/* NULL if the dialling failed. */
static void take_connection(struct link *link, struct connection *connection)
{
    link->connection = connection;
    if (!connection) {
        dial_later(link);
        return;
    }
    link->up_since_us = g_get_monotonic_time();
    link->handlers.up(link->handlers.arg);
}

static void on_dialled(void *arg, struct channel channel, const char *cause)
{
    struct link *link = arg;
    link->dial = NULL;
    if (cause && g_strcmp0(cause, link->failure) != 0)
        note(link->notes, LOG_LEVEL_WARNING, "%s", cause);
    g_free(link->failure);
    link->failure = g_strdup(cause);
    struct event_base *base = event_get_base(link->timer);
    take_connection(link, cause ? NULL : connection_resume(base, channel, handlers_of(link)));
}

static void dial(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct link *link = arg;
    struct event_base *base = event_get_base(link->timer);
    struct error absent;
    if (link->path) {
        take_connection(link, connection_dial(base, link->path, handlers_of(link), &absent));
        return;
    }
    link->dial = dial_begin(base, link->route, on_dialled, link);
    if (!link->dial)
        dial_later(link);
}

struct link *link_create(struct event_base *base, const char *path, struct link_handlers handlers)
{
    struct link *link = g_new(struct link, 1);
    *link = (struct link){
        .path = g_strdup(path),
        .handlers = handlers,
        .timer = evtimer_new(base, dial, link),
    };
    evtimer_add(link->timer, &(struct timeval){0});
    return link;
}

struct link *link_along(struct event_base *base, const struct route *route,
                        const struct notes *notes, struct link_handlers handlers)
{
    struct link *link = link_create(base, route_socket(route), handlers);
    link->route = route_retain(route);
    link->notes = notes;
    return link;
}

void link_destroy(struct link *link)
{
    if (!link)
        return;
    connection_destroy(link->connection);
    event_free(link->timer);
    dial_abandon(link->dial);
    route_release(link->route);
    g_free(link->failure);
    g_free(link->path);
    g_free(link);
}

struct connection *link_connection(const struct link *link)
{
    return link->connection;
}

void link_send(struct link *link, const uint8_t *bytes, size_t length)
{
    if (link->connection)
        connection_send(link->connection, bytes, length);
}

void link_reset(struct link *link, const char *cause)
{
    if (!link->connection)
        return;
    /* A peer that accepts and then turns us away must not be dialled at full speed. */
    if (g_get_monotonic_time() - link->up_since_us > LAST_DELAY_US)
        link->delay_us = 0;
    dial_later(link);
    struct connection *broken = g_steal_pointer(&link->connection);
    link->handlers.down(link->handlers.arg, cause);
    connection_destroy(broken);
}

void link_send_message(struct link *link, const struct wire *wire, const struct message *message)
{
    g_autoptr(GBytes) bytes = wire_encode(wire, message);
    link_send(link, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

bool link_decode(struct link *link, const struct wire *wire, const uint8_t *bytes, size_t length,
                 struct message *message)
{
    struct error err;
    bool decoded = wire_decode(wire, bytes, length, message, &err);
    if (!decoded)
        link_reset(link, err.cause);
    return decoded;
}
