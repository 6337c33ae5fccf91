/* overlay.h: the ledgers' table as it will be once all that was written is committed.
 *
 * A store shows only what is committed, but a unit that has just been handed out must not be found
 * waiting a moment later. So each write is also kept here, until the store is seen to have it:
 * every step's writes end with a rising stamp, which is read back. Without a store, all is kept. */
#pragma once

#include "queue/store/store.h"

struct overlay;

/* `store` may be NULL. */
struct overlay *overlay_create(struct store *store);
void overlay_destroy(struct overlay *overlay);

void overlay_put(struct overlay *overlay, struct span key, struct span value);
void overlay_delete(struct overlay *overlay, struct span key);

/* The first entry from `from` on whose key begins with the first `prefix_bytes` of that. Both spans
 * last until the next call. */
bool overlay_first(struct overlay *overlay, struct span from, size_t prefix_bytes, struct span *key,
                   struct span *value);

/* Must end each step of the core. Of several writes to one key, only the last goes to `writes`. */
void overlay_end_step(struct overlay *overlay, struct batch *writes);

/* Whether so much awaits its commit that work which can wait should. */
bool overlay_is_backed_up(struct overlay *overlay);

/* False once the store could not be read. What was sought then seemed absent. */
bool overlay_check(const struct overlay *overlay, struct error *err);
