/* peers.h: everyone connected to the negotiator, and the messages that wait to leave for them.
 *
 * Messages leave in the order posted, each once the batch that it depends on is durable. A peer
 * for whom much is waiting is not heard until that has left, so asking cannot fill the memory. */
#pragma once

#include "common/daemon/daemon.h"
#include "common/net/wire.h"
#include "negotiator/core/negotiator.h"

struct peers;

struct peers_handlers {
    void (*connected)(void *arg, peer_id peer, const char *user, bool administrator);
    void (*received)(void *arg, peer_id peer, struct message *message);
    void (*disconnected)(void *arg, peer_id peer);
    void *arg;
};

/* Listens on the negotiator's socket. NULL on failure. */
struct peers *peers_create(struct daemon *daemon, struct wire wire, struct peers_handlers handlers,
                           struct error *err);

/* Drops what has not left, and calls no handler. Accepts NULL. */
void peers_destroy(struct peers *peers);

/* Encodes the letter now, since the core may go on to change the ads in it. */
void peers_post(struct peers *peers, const struct letter *letter, uint64_t after_batch);

/* Sends what waited for batches up to `durable_batch`. */
void peers_release(struct peers *peers, uint64_t durable_batch);

/* From now on messages only leave: nobody is accepted or heard, and no handler is called. */
void peers_stop_listening(struct peers *peers);
