/* store.h: ordered tables of bytes, which a core reads directly and writes through batches.
 *
 * A scan sees only batches that have been committed. What the keys and values mean is the
 * queue's business: see docs/storage.md. */
#pragma once

#include "common/error.h"

enum {
    STORE_FORMAT_VERSION = 1,
    STORE_KEY_LIMIT_BYTES = 511,
};

enum store_table {
    STORE_COUNTERS,
    STORE_CLUSTERS,
    STORE_JOBS,
    STORE_HISTORY,
    STORE_EVENTS,
    STORE_SUBMITTERS,
    STORE_QUOTAS,
    STORE_DRAINS,
    STORE_FILES,
    STORE_DATASETS,
    STORE_MEMBERS,
    STORE_HARVESTS,
    STORE_PLACES,
    STORE_STAGED,
    STORE_PROGRESS,
    STORE_LOCALITY,
    STORE_USAGE,
    STORE_TASKS,
    STORE_LEDGER,
    STORE_TABLE_COUNT,
};

struct span {
    const void *bytes;
    size_t length;
};

/* Keys sort bytewise. A scan begins at `from` or the next key in its direction; an empty `from`
 * is the table's first key, or its last. */
struct store_scan {
    enum store_table table;
    struct span from;
    bool backwards;
    bool (*visit)(void *arg, struct span key, struct span value); /* borrows; false to stop */
    void *arg;
};

struct store {
    bool (*scan)(struct store *store, const struct store_scan *scan, struct error *err);
};

/* Writes that take effect together and in order. */
struct batch;
struct batch *batch_create(void);
void batch_destroy(struct batch *batch);
DEFINE_OWNED(batch, batch_destroy)

/* Both copy their arguments. Deleting a key that is absent is no fault. */
void batch_put(struct batch *batch, enum store_table table, struct span key, struct span value);
void batch_delete(struct batch *batch, enum store_table table, struct span key);

/* Moves all of `from` to the end of `batch`. */
void batch_take(struct batch *batch, struct batch *from);
bool batch_is_empty(const struct batch *batch);
size_t batch_size_bytes(const struct batch *batch);

/* A store in memory, for cores that run without a shell. Committing empties the batch. */
struct memory_store;
struct memory_store *memory_store_create(void);
void memory_store_destroy(struct memory_store *store);
DEFINE_OWNED(memory_store, memory_store_destroy)
struct store *memory_store_reader(struct memory_store *store);
void memory_store_commit(struct memory_store *store, struct batch *batch);
