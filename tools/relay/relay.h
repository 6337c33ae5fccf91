/* relay.h: carries connections to the negotiator for nodes that have no route to it.
 *
 *     startd  ------------- inner network ------------->  relay_from_port       ->  negotiator
 *     startd  ->  relay_into_directory  ->  two files  ->  relay_from_directory  ->  negotiator
 *
 * The bytes are those of TLS, so a relay needs no key and learns nothing. Jobs' files travel on
 * further connections, and so the same way. Each relay has a thread of its own, and goes on
 * whatever its owner waits for. The process must ignore SIGPIPE. */
#pragma once

#include "common/net/tcp.h"

struct relay;

struct relay_setup {
    int64_t timeout_ms; /* CONNECTION_TIMEOUT, within which both sides learn of a cut */
    struct notes notes; /* called in the relay's thread */
};

/* Each is NULL on failure. `pool` is an address for route_reach(). */
struct relay *relay_from_port(const struct endpoint *port, const char *pool,
                              struct relay_setup setup, struct error *err);
struct relay *relay_from_directory(const char *directory, const char *pool,
                                   struct relay_setup setup, struct error *err);
struct relay *relay_into_directory(const char *socket_path, const char *directory,
                                   struct relay_setup setup, struct error *err);

/* Each connection takes up to two descriptors, so this raises the process's limit on them. */
void relay_allow_many_nodes(void);

/* One that leads into a directory first gives its last bytes a few seconds to be taken. Accepts
 * NULL. */
void relay_destroy(struct relay *relay);
DEFINE_OWNED(relay, relay_destroy)
