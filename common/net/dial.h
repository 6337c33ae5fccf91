/* dial.h: opens a route in a thread, since a name server or a dead host may take its time. */
#pragma once

#include <event2/event.h>

#include "common/net/route.h"

struct dial;

/* Called once, from the event loop, after which the dial is gone. It gets the channel, or else a
 * channel with no descriptor and the cause. */
typedef void dial_handler(void *arg, struct channel channel, const char *cause);

/* NULL if the process is out of threads or descriptors. */
struct dial *dial_begin(struct event_base *base, const struct route *route, dial_handler *done,
                        void *arg);

/* Returns at once, and leaves the thread to tidy up. Accepts NULL. */
void dial_abandon(struct dial *dial);
