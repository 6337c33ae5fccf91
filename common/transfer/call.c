#include "common/transfer/call.h"

#include "common/host.h"
#include "common/net/wire.h"

static bool say(const struct channel *line, struct call_message call)
{
    g_autoptr(GBytes) bytes =
        wire_encode(&(struct wire){0}, &(struct message){.kind = MESSAGE_CALL, .call = call});
    return line_send_frame(line, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static bool hear(const struct channel *line, enum call_step *step, struct error *err)
{
    g_autoptr(GByteArray) frame = g_byte_array_new();
    if (!channel_read_frame(line, false, frame, err))
        return false;
    OWNED(classad_context) *context = host_context_create(0);
    OWNED(resource_kinds) *kinds = resource_kinds_create();
    AUTO_MESSAGE reply = {0};
    if (!wire_decode(&(struct wire){context, kinds}, frame->data, frame->len, &reply, err))
        return false;
    if (reply.kind != MESSAGE_CALL && reply.kind != MESSAGE_FAILURE)
        return error_set(err, "the negotiator answered CALL with %s", wire_kind_name(reply.kind));
    *step = reply.kind == MESSAGE_CALL ? reply.call.step : CALL_REFUSED;
    error_set(err, "%s", reply.kind == MESSAGE_CALL ? reply.call.text : reply.failure);
    return true;
}

bool call_ask(const struct channel *line, struct call_message call, int patience_ms,
              enum call_step *step, struct error *err)
{
    if (!say(line, call))
        return error_set(err, "the connection broke");
    if (!hear(line, step, err))
        return false;
    if (*step == CALL_RINGING && !line_has_news(line, patience_ms))
        *step = CALL_AWAY;
    return (*step != CALL_RINGING && *step != CALL_QUEUED) || hear(line, step, err);
}

bool call_through(const struct channel *line, struct call_message call, struct error *err)
{
    enum call_step step = CALL_BUSY;
    return call_ask(line, call, 0, &step, err) && step == CALL_GO;
}
