/* frame.h: what the blocking and the event-driven ends of a connection must agree on. */
#pragma once

#include <stdint.h>

#include "common/error.h"

enum {
    PROTOCOL_VERSION = 1,
    FRAME_HEADER_BYTES = 4,
    FRAME_LIMIT_BYTES = 16 << 20,
};

/* Whether a frame may be that long. The first, the greeting, must be short. */
bool frame_check_length(size_t length, bool greeting, struct error *err);

/* The first frame, with its header. It turns the peer away unless `refusal` is NULL. */
GString *frame_greeting(const char *refusal);

bool frame_check_greeting(const uint8_t *bytes, size_t length, struct error *err);
