/* requests.h: what a shell needs in order to put requests off, and to replace the core under its
 * peers.
 *
 * The store has all else, and a listing's place is in the cursor that its client holds. */
#pragma once

#include "negotiator/core/negotiator.h"

/* A submission that is under way would be lost. */
bool requests_peer_is_submitting(const struct negotiator *negotiator, peer_id id);
bool requests_anyone_is_submitting(const struct negotiator *negotiator);

/* About how much the peer's submission would write, if it has one. */
int64_t requests_submitted_bytes(const struct negotiator *negotiator, peer_id id);

/* A machine introduces itself only on a new connection. */
bool requests_peer_is_machine(const struct negotiator *negotiator, peer_id id);

/* A call that is not yet through would be forgotten. */
bool requests_peer_is_calling(const struct negotiator *negotiator, peer_id id);

/* Answers the agents that wait for events, so that they ask again. */
void requests_release_agents(struct negotiator *negotiator);

/* Whether the request would see part of an import, and so is to be put off while that is merged. */
bool requests_awaits_merge(const struct negotiator *negotiator, const struct message *message);
