/* peers.h: everyone connected to the negotiator, and the messages that wait to leave for them.
 *
 * Messages leave in the order posted, each once the batch that it depends on is durable. A peer
 * for whom much is waiting is not heard until that has left, so asking cannot fill the memory. */
#pragma once

#include "common/daemon/daemon.h"
#include "common/net/wire.h"
#include "negotiator/core/negotiator.h"

struct peers;

struct caller {
    peer_id id;
    const char *user;
    enum role role;
};

struct peers_handlers {
    void (*connected)(void *arg, const struct caller *caller);
    /* False to put the message off, and all that follow it, until peers_resume(). */
    bool (*received)(void *arg, const struct caller *caller, struct message *message);
    void (*disconnected)(void *arg, peer_id peer);
    void *arg;
};

/* Opens the door. NULL on failure. */
struct peers *peers_create(struct daemon *daemon, struct wire wire, struct peers_handlers handlers,
                           struct error *err);

/* Drops what has not left, and calls no handler. Accepts NULL. */
void peers_destroy(struct peers *peers);

/* In place of a batch: the message waits only for earlier ones to the same peer. */
#define PEERS_AT_ONCE UINT64_MAX

/* Encodes the letter now, since the core may go on to change the ads in it. */
void peers_post(struct peers *peers, const struct letter *letter, uint64_t after_batch);

/* Sends what waited for batches up to `durable_batch`. */
void peers_release(struct peers *peers, uint64_t durable_batch);

/* Offers again the messages that were put off. Not to be called from a handler. */
void peers_resume(struct peers *peers);

/* Hears no more from the peer, and closes its connection after what has been posted. */
void peers_dismiss(struct peers *peers, peer_id id);

/* The same with a FAILURE, which waits for no message to anybody else. */
void peers_turn_away(struct peers *peers, peer_id id, const char *cause);

/* Tells the peer why it must go. It counts as gone at once, however long it takes to read that. */
void peers_expel(struct peers *peers, peer_id id, const char *cause);

/* Sends away those whom the present settings would not let in as what they are. */
void peers_reconsider(struct peers *peers);

/* Visits everyone whose departure has not been told yet. */
void peers_each(struct peers *peers, void (*visit)(void *arg, const struct caller *caller),
                void *arg);

/* From now on messages only leave: nobody is accepted or heard, and no handler is called. */
void peers_stop_listening(struct peers *peers);
