/* batch.h: how a store reads a batch. */
#pragma once

#include "queue/store/store.h"

/* Steps through the writes in order, while the batch stays unchanged:
 *
 *     for (struct batch_cursor at = {.batch = batch}; batch_next(&at);)
 *         use(at.key);
 */
struct batch_cursor {
    const struct batch *batch;
    size_t offset;
    enum store_table table;
    bool deletes;
    struct span key;
    struct span value;
};
bool batch_next(struct batch_cursor *cursor);

void batch_clear(struct batch *batch);
