/* outbox.h: how the parts of the core send messages. */
#pragma once

#include "negotiator/core/negotiator.h"

void outbox_init(struct negotiator_outbox *outbox);
void outbox_finish(struct negotiator_outbox *outbox);

/* Takes over what `message` owns. */
void outbox_post(struct negotiator_outbox *outbox, peer_id to, struct message message);
