/* local_socket.h: Unix sockets at paths of any length.
 *
 * Each function returns a descriptor that closes on exec, or -1 with `err`. */
#pragma once

#include "common/error.h"

int local_socket_connect(const char *path, bool blocking, struct error *err);

/* Replaces any socket at `path` with one that only this user may open. It does not block. */
int local_socket_listen(const char *path, struct error *err);
