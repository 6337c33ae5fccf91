/* connection.h: length-prefixed frames over a channel, driven by libevent.
 *
 * A frame is a 32-bit big-endian length and that many bytes. Each side's first frame names the
 * protocol's version, and another version ends the connection with a cause that gives both.
 * The process must ignore SIGPIPE, as a daemon does. */
#pragma once

#include <event2/event.h>
#include <sys/types.h>

#include "common/net/channel.h"

enum {
    /* With this much unsent, the side that accepted takes no more frames until the peer reads.
     * The side that dialled always takes them, or each could wait for the other. */
    UNSENT_PAUSE_BYTES = 1 << 20,
    /* With this much, either side gives up on the peer. */
    UNSENT_LIMIT_BYTES = 256 << 20,
    SPLICE_FRAME_LIMIT_BYTES = 256 << 10,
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

/* The same for a channel. */
struct connection *connection_accept(struct event_base *base, struct channel channel,
                                     struct connection_handlers handlers);

/* Takes over a channel that this side opened, and on which greetings have been exchanged. */
struct connection *connection_resume(struct event_base *base, struct channel channel,
                                     struct connection_handlers handlers);

/* From now on a frame that is too long, or takes over `patience_ms` to arrive, is told to
 * `refuse_frame` with the handlers' `arg`. No more are taken, and the owner may still answer. 0 is
 * no limit. */
void connection_guard(struct connection *connection, int64_t patience_ms,
                      void (*refuse_frame)(void *arg, const char *cause));

/* Drops what is still unsent. Accepts NULL. */
void connection_destroy(struct connection *connection);

/* Frees a loop, and what is left of its destroyed connections. Any event that is due still runs. */
void connection_loop_destroy(struct event_base *base);

/* None of these calls a handler. A frame that is too long ends the connection, with a cause. */
void connection_send(struct connection *connection, const uint8_t *bytes, size_t length);

/* From now on each one's frames go to the other's peer, unread and no faster than that takes them,
 * so that two or three are in memory. When one is destroyed, the other finishes. False if either
 * is spliced to a third. */
bool connection_splice(struct connection *one, struct connection *other);

/* On a local socket, the next few frames and their answers go before the loop's other events. So a
 * short question is answered promptly however busy the daemon is, and nobody can starve the rest.
 */
void connection_hurry(struct connection *connection);

/* Takes no frames from the peer while `paused`. */
void connection_pause(struct connection *connection, bool paused);

/* Takes and sends no more frames, and calls `closed` once the peer has had what is unsent. */
void connection_finish(struct connection *connection);

struct listener;

/* Replaces any socket at `path`. Only this user and root get as far as `accepted`. */
struct listener *listener_create(struct event_base *base, const char *path,
                                 void (*accepted)(void *arg, int fd, uid_t peer), void *arg,
                                 struct error *err);

#define LISTENER_ANYONE ((uid_t)-1)

/* Opens that socket to one more user, or to all. */
bool listener_admit(struct listener *listener, uid_t guest, struct error *err);

/* Takes over a TCP socket that listens. A `peer` is then LISTENER_ANYONE. */
struct listener *listener_adopt(struct event_base *base, int fd,
                                void (*accepted)(void *arg, int fd, uid_t peer), void *arg);

/* It accepts before the loop's other events, but only a few times between two turns of theirs. */
void listener_hurry(struct listener *listener);

/* Removes the socket. Accepts NULL. */
void listener_destroy(struct listener *listener);
