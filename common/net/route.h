/* route.h: the way from this process to the negotiator: its local socket, or TCP and a token.
 *
 * A route never changes, and threads may share it. */
#pragma once

#include "common/config/settings.h"
#include "common/net/channel.h"
#include "common/security/token.h"

struct route;

enum route_bearer {
    ROUTE_OF_HOST, /* with HOST_TOKEN_FILE */
    ROUTE_OF_USER, /* with USER_TOKEN_FILE, if there is one */
};

/* Reads the token now, if one is needed. NULL on failure. */
struct route *route_create(const struct host_settings *host, enum route_bearer bearer,
                           struct error *err);
struct route *route_retain(const struct route *route);
void route_release(struct route *route);
DEFINE_OWNED(route, route_release)

/* Exactly one of these is NULL. */
const char *route_socket(const struct route *route);
const struct token *route_token(const struct route *route);

/* Where a token is shown: the HOST, HOST:PORT or absolute path of a socket that `address` holds.
 * The first only checks its form; the second blocks, as does the socket that it returns. */
bool route_check_address(const struct named_text *address, struct error *err);
int route_reach(const char *address, int64_t timeout_ms, struct error *err);

/* Connects and exchanges greetings, which blocks. A failure tells a user what to try. If the
 * token's file now holds another of the same role and name, that one is shown. */
bool route_open(const struct route *route, struct channel *channel, struct error *err);
