/* channel.h: a connected socket, with TLS if it leads to another host.
 *
 * Reading and writing block if the socket does. Writing never raises SIGPIPE. */
#pragma once

#include <openssl/types.h>

#include "common/net/frame.h"

struct channel {
    int fd;
    SSL *tls; /* or NULL */
};

void channel_close(struct channel *channel);
#define AUTO_CHANNEL __attribute__((cleanup(channel_close))) struct channel

/* False if the connection has ended. */
bool channel_write(const struct channel *channel, const void *bytes, size_t length);

/* `frame` is replaced with the next one's contents. */
bool channel_read_frame(const struct channel *channel, bool greeting, GByteArray *frame,
                        struct error *err);

/* Sends the first frame. A peer that has left shows when it is next read. */
void channel_greet(const struct channel *channel);

/* Sends the reason in place of that, and closes the channel. */
void channel_refuse(struct channel *channel, const char *reason);
