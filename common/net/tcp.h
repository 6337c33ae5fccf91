/* tcp.h: TCP sockets. Each closes on exec; -1 comes with `err`. */
#pragma once

#include <sys/socket.h>

#include "common/config/settings.h"

struct endpoint {
    char host[256];
    char port[6];
};

/* Reads HOST, HOST:PORT or [ADDRESS]:PORT. A failure names the knob and its place. */
bool endpoint_parse(const struct named_text *knob, struct endpoint *endpoint, struct error *err);

/* WEB_ADDRESS and WEB_PORT. The port is empty if there is to be no live view. */
struct endpoint endpoint_of_web(const struct web_settings *web);

/* Blocks, as does the socket, each time for at most `patience_ms`. */
int tcp_connect(const struct endpoint *endpoint, int64_t patience_ms, struct error *err);

/* Changes that time; 0 is no limit. */
void tcp_set_patience(int fd, int64_t patience_ms);

/* The host `*` is every address. The socket does not block. */
int tcp_listen(const struct endpoint *endpoint, struct error *err);

/* Has the kernel break the connection within `timeout_ms` of the link being cut. */
void tcp_watch(int fd, int64_t timeout_ms);

/* In numbers. The caller frees it. */
char *tcp_peer_address(int fd);
