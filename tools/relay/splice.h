/* splice.h: two sockets joined, so that each one's bytes go to the other, no faster than it takes
 * them. It is over when either has closed and what that said last has been passed on. */
#pragma once

#include <event2/event.h>

struct splice;

/* Takes over both sockets, which must not block. After `over`, its owner must destroy it. */
struct splice *splice_create(struct event_base *base, int one, int other,
                             void (*over)(void *arg, struct splice *splice), void *arg);
void splice_destroy(struct splice *splice);
