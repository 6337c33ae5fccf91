#include "common/net/frame.h"

#include <string.h>

/* Text rather than a message, so that every version can read every other's. */
#define GREETING_PREFIX "croft protocol "
#define REFUSAL_PREFIX "croft refuses: "

enum {
    GREETING_LIMIT_BYTES = 512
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

GString *frame_greeting(const char *refusal)
{
    GString *frame = g_string_new(refusal ? REFUSAL_PREFIX : GREETING_PREFIX);
    if (refusal)
        g_string_append(frame, refusal);
    else
        g_string_append_printf(frame, "%d", PROTOCOL_VERSION);
    g_string_truncate(frame, GREETING_LIMIT_BYTES);
    uint32_t header = g_htonl(frame->len);
    return g_string_prepend_len(frame, (const char *)&header, sizeof header);
}

bool frame_check_greeting(const uint8_t *bytes, size_t length, struct error *err)
{
    g_autofree char *text = g_strndup(length ? (const char *)bytes : "", length);
    if (g_str_has_prefix(text, REFUSAL_PREFIX))
        return error_set(err, "%s", text + strlen(REFUSAL_PREFIX));
    guint64 version;
    if (!g_str_has_prefix(text, GREETING_PREFIX) ||
        !g_ascii_string_to_unsigned(text + strlen(GREETING_PREFIX), 10, 0, INT_MAX, &version, NULL))
        return refuse_stranger(err);
    return version == PROTOCOL_VERSION ||
           error_set(err, "the other side speaks version %d of the protocol, and this one %d",
                     (int)version, PROTOCOL_VERSION);
}
