/* wire.h: messages to and from the bytes of croft.proto. */
#pragma once

#include "common/config/settings.h"
#include "common/message.h"

/* What a process needs to give meaning to a message's ads and resources. */
struct wire {
    struct classad_context *context;
    struct resource_kinds *kinds;
};

/* The caller owns the result. Ads go whole, with their bases, except the jobs in JOBS. */
GBytes *wire_encode(const struct wire *wire, const struct message *message);

/* Checks all that message.h promises. On failure `message` needs no clearing. */
bool wire_decode(const struct wire *wire, const uint8_t *bytes, size_t length,
                 struct message *message, struct error *err);

/* Where the negotiator listens. The caller frees it. */
char *wire_negotiator_socket(const struct host_settings *host);
