/* lmdb_store.h: the store on disk: a directory, on a local file system, that grows as needed.
 *
 * One process has it open, once. In that process one thread may commit while another scans. */
#pragma once

#include "queue/store/store.h"

#define LMDB_STORE_PLACE "queue"   /* the directory, in SPOOL */
#define LMDB_STORE_FILE "data.mdb" /* which has all that the directory needs */

struct lmdb_store;

/* Creates the store if `directory` holds none. NULL on failure, as when the store has another
 * format than STORE_FORMAT_VERSION; it is left untouched then. */
struct lmdb_store *lmdb_store_open(const char *directory, struct error *err);
void lmdb_store_close(struct lmdb_store *store);
DEFINE_OWNED(lmdb_store, lmdb_store_close)

struct store *lmdb_store_reader(struct lmdb_store *store);

/* All or nothing. Blocks until the batch is durable: an event loop uses writer.h instead. */
bool lmdb_store_commit(struct lmdb_store *store, const struct batch *batch, struct error *err);

/* Whether the last commit failed for want of room, and so may be tried again. */
bool lmdb_store_lacked_room(const struct lmdb_store *store);

struct store_usage {
    struct table_usage {
        int64_t entries;
        int64_t bytes; /* of its pages */
    } tables[STORE_TABLE_COUNT];
    int64_t room_bytes; /* free on the disk, or within the file, which never shrinks */
};

/* As of the last commit. It takes the same short time for a store of any size. */
bool lmdb_store_measure(struct lmdb_store *store, struct store_usage *usage, struct error *err);

/* Writes to `fd` an LMDB_STORE_FILE with what the store in `directory` holds at one instant.
 * Another process may go on committing, but this one must not have the store open. */
bool lmdb_store_copy(const char *directory, int fd, struct error *err);
