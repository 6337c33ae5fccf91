/* link.h: a connection that a daemon keeps up, dialling again whenever it breaks. */
#pragma once

#include "common/net/connection.h"
#include "common/net/route.h"
#include "common/net/wire.h"

struct link;

struct link_handlers {
    void (*up)(void *arg);
    void (*frame)(void *arg, const uint8_t *bytes, size_t length);
    void (*down)(void *arg, const char *cause); /* once after each `up`; `cause` may be NULL */
    void *arg;
};

/* Calls no handler before the event loop runs. */
struct link *link_create(struct event_base *base, const char *path, struct link_handlers handlers);

/* To the negotiator. Over TCP it is up only once that has proved itself and let us in; why it is
 * not goes to `notes`, which must outlive it. */
struct link *link_along(struct event_base *base, const struct route *route,
                        const struct notes *notes, struct link_handlers handlers);

void link_destroy(struct link *link);

/* NULL while the link is down. */
struct connection *link_connection(const struct link *link);

/* Does nothing while the link is down. */
void link_send(struct link *link, const uint8_t *bytes, size_t length);
void link_send_message(struct link *link, const struct wire *wire, const struct message *message);

/* For a frame that has arrived. If it is not a message, the link is reset. */
bool link_decode(struct link *link, const struct wire *wire, const uint8_t *bytes, size_t length,
                 struct message *message);

/* Gives up on a peer that talks nonsense: calls `down`, and dials again later. */
void link_reset(struct link *link, const char *cause);
