/* lmdb_store.h: the store on disk: a directory, on a local file system, that grows as needed.
 *
 * One process has it open, once. In that process one thread may commit while another scans. */
#pragma once

#include "queue/store/store.h"

struct lmdb_store;

/* Creates the store if `directory` holds none. NULL on failure, as when the store has another
 * format than STORE_FORMAT_VERSION; it is left untouched then. */
struct lmdb_store *lmdb_store_open(const char *directory, struct error *err);
void lmdb_store_close(struct lmdb_store *store);
DEFINE_OWNED(lmdb_store, lmdb_store_close)

struct store *lmdb_store_reader(struct lmdb_store *store);

/* All or nothing. Blocks until the batch is durable: an event loop uses writer.h instead. */
bool lmdb_store_commit(struct lmdb_store *store, const struct batch *batch, struct error *err);
