#include "common/net/client.h"

#include <sys/socket.h>
#include <unistd.h>

#include "common/net/frame.h"
#include "common/net/local_socket.h"

struct client {
    int fd;
    struct wire wire;
};

static bool lost(struct error *err)
{
    return error_set(err, "the negotiator closed the connection without an answer; its log may "
                          "say why, and 'croft up' restarts it");
}

static bool send_all(int fd, const void *bytes, size_t length, struct error *err)
{
    for (size_t done = 0; done < length;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(send(fd, (const char *)bytes + done, length - done, MSG_NOSIGNAL));
        if (count < 0)
            return lost(err);
        done += count;
    }
    return true;
}

static bool receive_all(int fd, void *bytes, size_t length, struct error *err)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = TEMP_FAILURE_RETRY(recv(fd, (char *)bytes + done, length - done, 0));
        if (count <= 0)
            return lost(err);
        done += count;
    }
    return true;
}

static bool receive_frame(int fd, bool greeting, GByteArray *frame, struct error *err)
{
    uint32_t header = 0;
    if (!receive_all(fd, &header, sizeof header, err) ||
        !frame_check_length(g_ntohl(header), greeting, err))
        return false;
    g_byte_array_set_size(frame, g_ntohl(header));
    return receive_all(fd, frame->data, frame->len, err);
}

static bool exchange_greetings(int fd, const char *path, struct error *err)
{
    frame_greet(fd);
    g_autoptr(GByteArray) frame = g_byte_array_new();
    if (receive_frame(fd, true, frame, err) && frame_check_greeting(frame->data, frame->len, err))
        return true;
    return error_wrap(err, NOWHERE, "cannot talk to %s", path);
}

struct client *client_connect(const struct host_settings *host, struct classad_context *context,
                              struct error *err)
{
    g_autofree char *path = wire_negotiator_socket(host);
    struct error refusal;
    int fd = local_socket_connect(path, true, &refusal);
    if (fd < 0) {
        error_set(err,
                  "no negotiator answers: start a pool with 'croft up DIR' and set "
                  "CROFT_CONFIG=DIR/croft_config (%s)",
                  refusal.cause);
        return NULL;
    }
    if (!exchange_greetings(fd, path, err)) {
        close(fd);
        return NULL;
    }
    struct client *client = g_new(struct client, 1);
    *client = (struct client){.fd = fd, .wire = {context, resource_kinds_create()}};
    return client;
}

void client_destroy(struct client *client)
{
    if (!client)
        return;
    close(client->fd);
    resource_kinds_destroy(client->wire.kinds);
    g_free(client);
}

static bool send_message(struct client *client, const struct message *message, struct error *err)
{
    g_autoptr(GBytes) frame = wire_encode(&client->wire, message);
    size_t length;
    const void *bytes = g_bytes_get_data(frame, &length);
    uint32_t header = g_htonl(length);
    return frame_check_length(length, false, err) &&
           send_all(client->fd, &header, sizeof header, err) &&
           send_all(client->fd, bytes, length, err);
}

bool client_ask(struct client *client, const struct message *request, enum message_kind expected,
                struct message *reply, struct error *err)
{
    g_autoptr(GByteArray) frame = g_byte_array_new();
    if (!send_message(client, request, err) || !receive_frame(client->fd, false, frame, err))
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
