/* personal.h: a personal pool, which lives in one directory, and its daemons.
 *
 * Finding and stopping them needs no configuration, so a pool whose config.d has been spoiled
 * can still be stopped. */
#pragma once

#include "tools/pool/processes.h"

struct personal_pool {
    char *directory; /* absolute, without links */
    char *config_path;
    struct host_settings host; /* only the directories */
    int lock;                  /* -1 until it is taken */
};

/* `directory` must exist. NULL on failure. */
struct personal_pool *personal_pool_at(const char *directory, struct error *err);
void personal_pool_destroy(struct personal_pool *pool);
DEFINE_OWNED(personal_pool, personal_pool_destroy)

/* Waits for any other `up` or `down`, and keeps them waiting until the pool is destroyed. */
bool personal_pool_lock(struct personal_pool *pool, struct error *err);

struct processes personal_pool_processes(const struct personal_pool *pool);
