/* connection.h: length-prefixed frames over a local socket, driven by libevent.
 *
 * A frame is a 32-bit big-endian length and that many bytes. Each side's first frame names the
 * protocol's version, and another version ends the connection with a cause that gives both.
 * The process must ignore SIGPIPE, as a daemon does. */
#pragma once

#include <event2/event.h>
#include <sys/types.h>

#include "common/net/frame.h"

enum {
    /* With this much unsent, the side that accepted takes no more frames until the peer reads.
     * The side that dialled always takes them, or each could wait for the other. */
    UNSENT_PAUSE_BYTES = 1 << 20,
    /* With this much, either side gives up on the peer. */
    UNSENT_LIMIT_BYTES = 256 << 20,
};

struct connection;

/* A handler may destroy the connection. After `closed`, its owner must. */
struct connection_handlers {
    void (*frame)(void *arg, const uint8_t *bytes, size_t length);
    void (*closed)(void *arg, const char *cause); /* NULL if the peer simply left */
    void *arg;
};

/* NULL if nobody listens at `path`, which may be longer than a socket address. */
struct connection *connection_dial(struct event_base *base, const char *path,
                                   struct connection_handlers handlers, struct error *err);

/* Takes over a socket that a listener accepted. */
struct connection *connection_adopt(struct event_base *base, int fd,
                                    struct connection_handlers handlers);

/* Drops what is still unsent. Accepts NULL. */
void connection_destroy(struct connection *connection);

/* None of these calls a handler. A frame that is too long ends the connection, with a cause. */
void connection_send(struct connection *connection, const uint8_t *bytes, size_t length);

/* Takes no frames from the peer while `paused`. */
void connection_pause(struct connection *connection, bool paused);

/* Takes and sends no more frames, and calls `closed` once the peer has had what is unsent. */
void connection_finish(struct connection *connection);

struct listener;

/* Replaces any socket at `path`. Only this user and root get as far as `accepted`. */
struct listener *listener_create(struct event_base *base, const char *path,
                                 void (*accepted)(void *arg, int fd, uid_t peer), void *arg,
                                 struct error *err);

/* Removes the socket. Accepts NULL. */
void listener_destroy(struct listener *listener);
