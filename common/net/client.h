/* client.h: a tool's blocking conversation with the negotiator. */
#pragma once

#include "common/net/wire.h"

struct client;

/* NULL on failure, with a cause that tells a user what to try. */
struct client *client_connect(const struct host_settings *host, struct classad_context *context,
                              struct error *err);
void client_destroy(struct client *client);
DEFINE_OWNED(client, client_destroy)

/* Sends `request` and waits for a reply of kind `expected`, which becomes the caller's to clear.
 * A FAILURE's text becomes the error's cause. */
bool client_ask(struct client *client, const struct message *request, enum message_kind expected,
                struct message *reply, struct error *err);
