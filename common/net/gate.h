/* gate.h: a port or socket of the negotiator's, where strangers prove that they hold a token.
 *
 * A stranger costs little and not for long: each has a deadline, and when too many wait, the one
 * that came first must go. So those that connect and say nothing cannot keep anybody out. */
#pragma once

#include <event2/event.h>

#include "common/config/settings.h"
#include "common/net/channel.h"
#include "common/security/keyring.h"

struct gate;

struct gate_handlers {
    /* Takes the channel. The token is genuine, but may have been revoked. */
    void (*proved)(void *arg, struct channel channel, const struct token *token,
                   const char *address);
    void (*failed)(void *arg, const char *address, const char *cause);
    void *arg;
};

/* Listens at NEGOTIATOR_LISTEN. `keyring` must outlive the result. NULL on failure. */
struct gate *gate_create(struct event_base *base, const struct host_settings *host,
                         const struct keyring *keyring, size_t stranger_limit,
                         struct gate_handlers handlers, struct error *err);

/* The same at the local socket of gate_local_path(), which needs no port. It serves workers on
 * this host, and relays. */
struct gate *gate_create_local(struct event_base *base, const struct host_settings *host,
                               const struct keyring *keyring, size_t stranger_limit,
                               struct gate_handlers handlers, struct error *err);

/* The caller frees it. */
char *gate_local_path(const struct host_settings *host);

/* Accepts NULL. */
void gate_destroy(struct gate *gate);
