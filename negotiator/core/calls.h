/* calls.h: who may talk to whom about which claim. message.h has the exchange.
 *
 * Nothing here is stored, and no file's bytes come this way. Whoever is cut off calls again. */
#pragma once

#include "common/security/role.h"
#include "negotiator/core/claim.h"

struct party {
    peer_id id;
    const char *name;
    enum role role;
};

struct calls;

struct calls *calls_create(const struct queue *queue, const struct farm *farm,
                           struct negotiator_outbox *outbox);
void calls_destroy(struct calls *calls);

/* From now on that peer is the one rung for the jobs with this address: see event_spool.h. */
void calls_note_agent(struct calls *calls, peer_id agent, const char *address);

/* False if the sender has no right to the call. Other refusals are answers. */
bool calls_receive(struct calls *calls, struct party from, const struct call_message *call,
                   int64_t now_ms, struct error *err);

bool calls_peer_is_waiting(const struct calls *calls, peer_id peer);
void calls_peer_left(struct calls *calls, peer_id peer);
