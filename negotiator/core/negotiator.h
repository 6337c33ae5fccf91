/* negotiator.h: the core of croft-negotiator: the queue, the machines, and who gets which.
 *
 * The core is told what happened and when. It answers with writes and messages in an outbox, and
 * says when it next wants to work. A shell must commit a step's writes, and all earlier ones,
 * before any of that step's messages leave, and must keep the messages in order. */
#pragma once

#include "common/config/settings.h"
#include "common/instant.h"
#include "common/message.h"
#include "common/security/role.h"
#include "queue/catalogue/catalogue.h"

/* A connection, numbered by the shell from 1 in the order of their coming. */
typedef uint64_t peer_id;

struct letter {
    peer_id to; /* who may have left meanwhile */
    struct message message;
};

struct negotiator_outbox {
    struct batch *writes;
    GArray *letters; /* struct letter; removing one clears it */
};

struct negotiator_setup {
    struct classad_context *context;
    struct resource_kinds *kinds;
    const struct settings *settings; /* the host, negotiator and slots sections */
    struct store *store;             /* NULL if nothing is to be kept: there are no writes then */
    struct notes notes;
    struct catalogue *catalogue; /* or NULL. It is the shell's, and outlasts the core */
    /* For a pool without a store, whose machines do not look at running jobs. A claim is then
     * written into its job's ad only if somebody wants to evict the job. */
    bool jobs_run_unwatched;
};

struct negotiator;

/* Takes up the queue where the store left it. What `setup` points to must outlive the result.
 * NULL if the store cannot be read. */
struct negotiator *negotiator_create(const struct negotiator_setup *setup, int64_t now_ms,
                                     struct error *err);
void negotiator_destroy(struct negotiator *negotiator);
DEFINE_OWNED(negotiator, negotiator_destroy)

/* Every step adds to this; the shell empties it. */
struct negotiator_outbox *negotiator_outbox(struct negotiator *negotiator);

/* For retention.h, whose writes go to the outbox. */
struct queue *negotiator_queue(struct negotiator *negotiator);

/* The shell vouches for `user`, who for a machine is its host, and for the role. */
void negotiator_connected(struct negotiator *negotiator, peer_id id, const char *user,
                          enum role role);
void negotiator_disconnected(struct negotiator *negotiator, peer_id id, int64_t now_ms);

/* The core may take parts of `message`, which the caller still clears. */
void negotiator_receive(struct negotiator *negotiator, peer_id id, struct message *message,
                        int64_t now_ms);

/* When negotiator_work() is next due: perhaps in the past, or NEVER. Any step may change it. */
int64_t negotiator_next_work_ms(const struct negotiator *negotiator);

/* Does a bounded share of the matching, and of whatever else is due. */
void negotiator_work(struct negotiator *negotiator, int64_t now_ms);
