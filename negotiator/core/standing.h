/* standing.h: what the holder of a machine's token may say and ask.
 *
 * It speaks of its own host only. Claims and harvested files need no check of their own: they are
 * looked up under the machine that the connection has announced. */
#pragma once

#include "common/error.h"
#include "common/message.h"

bool standing_check_machine(const char *host, const struct message *message, struct error *err);
