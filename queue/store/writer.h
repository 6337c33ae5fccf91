/* writer.h: a thread that commits batches, so that an event loop never waits for the disk.
 *
 * Batches are numbered from 1 and become durable in that order. All that arrive during one commit
 * share the next, so a busy queue pays for few syncs. A commit that finds no room is tried again
 * and again, with all that has come since. After any other failure nothing more is written. */
#pragma once

#include "queue/store/lmdb_store.h"

struct writer;

enum writer_state {
    WRITER_SOUND,
    WRITER_STALLED, /* until there is room */
    WRITER_FAILED,
};

/* `store` must outlive the result. NULL on failure. */
struct writer *writer_create(struct lmdb_store *store, struct error *err);

/* Commits what is left first, if it is sound. Accepts NULL. */
void writer_destroy(struct writer *writer);
DEFINE_OWNED(writer, writer_destroy)

/* Empties `batch` and returns its number; an empty batch shares that of the one before. Blocks
 * only while a sound disk is hundreds of megabytes behind. */
uint64_t writer_add(struct writer *writer, struct batch *batch);

/* Readable from the end of a commit until the next writer_progress(). */
int writer_descriptor(const struct writer *writer);

/* Gives the number of the last durable batch, and the cause unless the writer is sound. */
enum writer_state writer_progress(struct writer *writer, uint64_t *durable, struct error *err);

/* Waits until every batch is durable, or the writer is not sound. */
void writer_flush(struct writer *writer);

/* False only if every write to that key that has been added is durable. */
bool writer_is_behind_on(struct writer *writer, enum store_table table, struct span key);
