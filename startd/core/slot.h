/* slot.h: a partitionable or static slot, and the room that claims take in it.
 * Invariant: what is free, plus every tenancy's portion, equals what the slot advertises. */
#pragma once

#include "startd/core/advertisement.h"
#include "startd/core/seating.h"

struct slot;

/* One claim's room. It must not move while it is in a slot. */
struct tenancy {
    struct slot *slot; /* NULL if it has none */
    struct resources portion;
    guint number; /* the n of slot<m>_<n>; 0 in a static slot */
};

/* It has no ad before the first slot_update(). `seating` is the machine's, or NULL. */
struct slot *slot_create(const struct advertiser *advertiser, const struct slot_plan *plan,
                         struct seating *seating);
void slot_destroy(struct slot *slot);

const char *slot_name(const struct slot *slot);

/* As when empty. It never changes: slot_update() makes another. */
struct classad *slot_advertised(const struct slot *slot);
void slot_update(struct slot *slot, const struct machine_readings *readings, bool offline,
                 int64_t now_ms);

/* What the configuration says of it, without the cron jobs' attributes or an update's. */
struct classad *slot_description(const struct slot *slot);

/* Has updates stand on `ad`, which stands on the description. False if that changes nothing. */
bool slot_publish(struct slot *slot, const struct classad *ad);

/* Why the slot, as it is now, will not take the claim: the caller's to free. NULL if it will. */
char *slot_objection(struct slot *slot, const struct claim_message *claim, int64_t now_ms);

/* Gives room to a claim to which there is no objection. Returns a reference to its identity,
 * which is not to be changed. */
struct classad *slot_carve(struct slot *slot, const struct claim_message *claim,
                           struct tenancy *tenancy, int64_t now_ms);

/* Gives back the room that an earlier startd carved, even if the slot has shrunk since. False if
 * the slot has changed from static to partitionable or the reverse. */
bool slot_restore(struct slot *slot, const struct resources *portion,
                  const struct classad *identity, struct tenancy *tenancy);

/* Does nothing for a tenancy without a slot. */
void slot_release(struct tenancy *tenancy);
