/* pilots.h: puts a pilot in front of each task's job, and joins the pilots to the depot.
 *
 * Any local user can reach their socket, and what they say goes on with the machine's rights. So a
 * caller may speak only of ranges, and only for a job that runs here as that user. */
#pragma once

#include "common/daemon/daemon.h"
#include "startd/launch/launch.h"

struct pilots;

/* NULL on failure. */
struct pilots *pilots_create(struct daemon *daemon, struct error *err);
void pilots_destroy(struct pilots *pilots);
DEFINE_OWNED(pilots, pilots_destroy)

/* Does nothing for a job of no task. */
bool pilots_board(struct launch *launch, const struct claim_message *claim,
                  const struct settings *settings);

/* Sends a message of the startd's core to the negotiator, and what must go before or after it. */
void pilots_send_around(struct pilots *pilots, struct link *negotiator, const struct wire *wire,
                        const struct message *message);

void pilots_receive(struct pilots *pilots, struct ranges_message *answer);

/* Also for a link that is about to be replaced. */
void pilots_disconnected(struct pilots *pilots);
