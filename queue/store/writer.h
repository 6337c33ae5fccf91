/* writer.h: a thread that commits batches, so that an event loop never waits for the disk.
 *
 * Batches are numbered from 1 and become durable in that order. All that arrive during one commit
 * share the next, so a busy queue pays for few syncs. After a failed commit nothing more is
 * written, and no later batch is ever called durable. */
#pragma once

#include "queue/store/lmdb_store.h"

struct writer;

/* `store` must outlive the result. NULL on failure. */
struct writer *writer_create(struct lmdb_store *store, struct error *err);

/* Commits what is left first. Accepts NULL. */
void writer_destroy(struct writer *writer);
DEFINE_OWNED(writer, writer_destroy)

/* Empties `batch` and returns its number; an empty batch shares that of the one before. Blocks
 * only while the disk is hundreds of megabytes behind. */
uint64_t writer_add(struct writer *writer, struct batch *batch);

/* Readable from the end of a commit until the next writer_progress(). */
int writer_descriptor(const struct writer *writer);

/* Gives the number of the last durable batch, even when it fails because a commit has. */
bool writer_progress(struct writer *writer, uint64_t *durable, struct error *err);

/* Waits until every batch is durable or a commit has failed. */
void writer_flush(struct writer *writer);
