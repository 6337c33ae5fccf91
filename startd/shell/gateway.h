/* gateway.h: the socket at which porters and ushers call, each to be joined to a new connection to
 * the negotiator.
 *
 * Any local user can reach it, and that connection has the machine's rights. So only a porter's
 * own steps of a call are passed on, about a job that runs here as that user, and nothing more
 * until the negotiator has put the call through and reads no further. */
#pragma once

#include "common/daemon/daemon.h"

struct gateway;

/* NULL on failure. */
struct gateway *gateway_create(struct daemon *daemon, struct error *err);
void gateway_destroy(struct gateway *gateway);
DEFINE_OWNED(gateway, gateway_destroy)

/* The caller frees it. */
char *gateway_path(const struct host_settings *host);
