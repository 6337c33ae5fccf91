#include "common/net/channel.h"

#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/net/tls.h"

void channel_close(struct channel *channel)
{
    SSL_free(channel->tls);
    if (channel->fd >= 0)
        close(channel->fd);
    *channel = (struct channel){.fd = -1};
}

static ssize_t write_some(const struct channel *channel, const void *bytes, size_t length)
{
    if (!channel->tls)
        return TEMP_FAILURE_RETRY(send(channel->fd, bytes, length, MSG_NOSIGNAL));
    return tls_write(channel->tls, bytes, (int)length);
}

bool channel_write(const struct channel *channel, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = write_some(channel, (const char *)bytes + done, length - done);
        if (count <= 0)
            return false;
        done += count;
    }
    return true;
}

static ssize_t read_some(const struct channel *channel, void *bytes, size_t length)
{
    if (!channel->tls)
        return TEMP_FAILURE_RETRY(recv(channel->fd, bytes, length, 0));
    return tls_read(channel->tls, bytes, (int)length);
}

static bool read_all(const struct channel *channel, void *bytes, size_t length, struct error *err)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = read_some(channel, (char *)bytes + done, length - done);
        if (count <= 0)
            return error_set(err,
                             "the negotiator closed the connection without an answer; its log may "
                             "say why%s",
                             channel->tls ? "" : ", and 'croft up' restarts it");
        done += count;
    }
    return true;
}

bool channel_read_frame(const struct channel *channel, bool greeting, GByteArray *frame,
                        struct error *err)
{
    uint32_t header = 0;
    if (!read_all(channel, &header, sizeof header, err) ||
        !frame_check_length(g_ntohl(header), greeting, err))
        return false;
    g_byte_array_set_size(frame, g_ntohl(header));
    return read_all(channel, frame->data, frame->len, err);
}

static void send_greeting(const struct channel *channel, const char *refusal)
{
    g_autoptr(GString) frame = frame_greeting(refusal);
    channel_write(channel, frame->str, frame->len);
}

void channel_greet(const struct channel *channel)
{
    send_greeting(channel, NULL);
}

void channel_refuse(struct channel *channel, const char *reason)
{
    send_greeting(channel, reason);
    channel_close(channel);
}
