/* staging.h: files that are written aside, each next to where it belongs, and then put in place.
 *
 * Links are followed in what the user chose of a place, and never in what the sender chose. The
 * name aside depends only on the tag and the place, so a second try replaces the first's remains.
 */
#pragma once

#include <sys/types.h>

#include "common/transfer/cargo.h"
#include "common/transfer/line.h"

struct staging;

/* If `durable`, what has been put in place survives a power cut. */
struct staging *staging_create(const char *tag, bool durable);

/* Removes what is still aside. */
void staging_destroy(struct staging *staging);
DEFINE_OWNED(staging, staging_destroy)

/* At once, and not aside. */
bool staging_make_directory(struct staging *staging, const struct place *place,
                            struct fault *fault);

/* One file at a time. One that is not finished is never put in place. */
bool staging_begin(struct staging *staging, const struct place *place, mode_t mode,
                   struct fault *fault);
bool staging_write(struct staging *staging, const uint8_t *bytes, size_t length,
                   struct fault *fault);
bool staging_finish(struct staging *staging, struct fault *fault);

/* In this order. All the waiting is in the first, so that the second can follow a decision closely.
 */
bool staging_sync(struct staging *staging, struct fault *fault);
bool staging_commit(struct staging *staging, struct fault *fault);
