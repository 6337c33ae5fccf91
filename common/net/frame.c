#include "common/net/frame.h"

#include <string.h>
#include <sys/socket.h>

/* Text rather than a message, so that every version can read every other's. */
#define GREETING_PREFIX "croft protocol "

enum {
    GREETING_LIMIT_BYTES = 64
};

static bool refuse_stranger(struct error *err)
{
    return error_set(err, "the other side does not speak croft's protocol");
}

bool frame_check_length(size_t length, bool greeting, struct error *err)
{
    if (greeting && length > GREETING_LIMIT_BYTES)
        return refuse_stranger(err);
    return length <= FRAME_LIMIT_BYTES ||
           error_set(err, "a message of %zu bytes is too large: the limit is %d MiB", length,
                     FRAME_LIMIT_BYTES >> 20);
}

void frame_greet(int fd)
{
    char frame[FRAME_HEADER_BYTES + GREETING_LIMIT_BYTES] = {0};
    int length = g_snprintf(frame + FRAME_HEADER_BYTES, GREETING_LIMIT_BYTES, GREETING_PREFIX "%d",
                            PROTOCOL_VERSION);
    frame[FRAME_HEADER_BYTES - 1] = (char)length;
    send(fd, frame, FRAME_HEADER_BYTES + length, MSG_NOSIGNAL);
}

bool frame_check_greeting(const uint8_t *bytes, size_t length, struct error *err)
{
    g_autofree char *text = g_strndup(length ? (const char *)bytes : "", length);
    guint64 version;
    if (!g_str_has_prefix(text, GREETING_PREFIX) ||
        !g_ascii_string_to_unsigned(text + strlen(GREETING_PREFIX), 10, 0, INT_MAX, &version, NULL))
        return refuse_stranger(err);
    return version == PROTOCOL_VERSION ||
           error_set(err, "the other side speaks version %d of the protocol, and this one %d",
                     (int)version, PROTOCOL_VERSION);
}
