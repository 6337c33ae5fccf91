/* drains.h: the machines that are being emptied.
 *
 * A drain is the negotiator's, not the machine's, so it outlasts a reboot. With a deadline, jobs
 * are left alone until they must go for the machine to be empty by then. */
#pragma once

#include "negotiator/core/debts.h"
#include "negotiator/core/drain.h"

struct drains;

/* Reads back the stored drains. NULL if it cannot. */
struct drains *drains_create(struct debts *debts, struct records records, const struct notes *notes,
                             struct error *err);
void drains_destroy(struct drains *drains);

/* Returns the answer. Matching must be stirred after any of these that does something. */
struct page_message drains_order(struct drains *drains, const struct drain_message *order,
                                 peer_id sender, int64_t now_ms);

/* A graceful drain that some other pool has begun. */
void drains_adopt(struct drains *drains, struct machine *machine, const char *reason,
                  int64_t now_ms);

/* Call once its slots are advertised. */
void drains_machine_joined(struct drains *drains, struct machine *machine, int64_t now_ms);
void drains_room_freed(struct drains *drains, struct machine *machine, int64_t now_ms);

/* Returns whether any drain lapsed. */
bool drains_peer_left(struct drains *drains, peer_id peer);

int64_t drains_due_ms(const struct drains *drains);

/* Returns whether anything was due. */
bool drains_work(struct drains *drains, int64_t now_ms);
