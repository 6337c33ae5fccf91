/* uplink.h: the pilot's side of its talk with the startd's depot (startd/ranges/depot.h).
 *
 * It dials again for as long as it takes, and says again whatever has not been answered. */
#pragma once

#include <event2/event.h>

#include "startd/pilot/order.h"

struct uplink;

/* Is told of each answer, whose ranges it may take. */
struct uplink_listener {
    void (*hear)(void *arg, struct ranges_message *answer);
    void *arg;
};

struct uplink *uplink_create(struct event_base *base, const struct order *order);
void uplink_destroy(struct uplink *uplink);
DEFINE_OWNED(uplink, uplink_destroy)

void uplink_listen(struct uplink *uplink, struct uplink_listener listener);

void uplink_want_range(struct uplink *uplink);

/* Takes over what the result owns. */
void uplink_report(struct uplink *uplink, struct result result);

/* Whether all that was reported is on the negotiator's disk; and whether it never will be. */
bool uplink_is_settled(const struct uplink *uplink);
bool uplink_is_void(const struct uplink *uplink);
