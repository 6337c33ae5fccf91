/* wire.h: messages to and from the bytes of croft.proto. */
#pragma once

#include "common/config/settings.h"
#include "common/message.h"

enum {
    /* Of a cluster's ad and of a job's own, so that both always fit in one CLAIM or PAGE. */
    WIRE_JOB_AD_LIMIT_BYTES = 6 << 20,
    /* What unpacking one message may allocate: about 100 bytes an item, and its text. */
    WIRE_UNPACKED_LIMIT_BYTES = 64 << 20,
};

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

/* "CLAIM" for MESSAGE_CLAIM. */
const char *wire_kind_name(enum message_kind kind);

/* Where the negotiator listens. The caller frees it. */
char *wire_negotiator_socket(const struct host_settings *host);
