#include "common/net/client.h"

#include "common/net/route.h"

struct client {
    struct channel channel;
    struct wire wire;
};

struct client *client_connect(const struct host_settings *host, struct classad_context *context,
                              struct error *err)
{
    OWNED(route) *route = route_create(host, ROUTE_OF_USER, err);
    struct channel channel;
    if (!route || !route_open(route, &channel, err))
        return NULL;
    struct client *client = g_new(struct client, 1);
    *client = (struct client){channel, .wire = {context, resource_kinds_create()}};
    return client;
}

void client_destroy(struct client *client)
{
    if (!client)
        return;
    channel_close(&client->channel);
    resource_kinds_destroy(client->wire.kinds);
    g_free(client);
}

static bool send_message(struct client *client, const struct message *message, struct error *err)
{
    g_autoptr(GBytes) frame = wire_encode(&client->wire, message);
    size_t length;
    const void *bytes = g_bytes_get_data(frame, &length);
    uint32_t header = g_htonl(length);
    if (!frame_check_length(length, false, err))
        return false;
    /* If the negotiator has hung up, what it said last tells more than a failure here would. */
    if (channel_write(&client->channel, &header, sizeof header))
        channel_write(&client->channel, bytes, length);
    return true;
}

bool client_ask(struct client *client, const struct message *request, enum message_kind expected,
                struct message *reply, struct error *err)
{
    g_autoptr(GByteArray) frame = g_byte_array_new();
    if (!send_message(client, request, err) ||
        !channel_read_frame(&client->channel, false, frame, err))
        return false;
    if (!wire_decode(&client->wire, frame->data, frame->len, reply, err))
        return error_wrap(err, NOWHERE, "the negotiator's answer");
    if (reply->kind == MESSAGE_FAILURE)
        error_set(err, "%s", reply->failure);
    else if (reply->kind != expected)
        error_set(err, "the negotiator answered %s with %s", wire_kind_name(request->kind),
                  wire_kind_name(reply->kind));
    else
        return true;
    message_clear(reply);
    return false;
}
