/* personal.h: a personal pool, which lives in one directory, and its daemons.
 *
 * Finding and stopping them needs no configuration, so a pool whose config.d has been spoiled
 * can still be stopped. */
#pragma once

#include <sys/types.h>

#include "common/config/settings.h"

/* In the order in which they start. */
enum pool_daemon {
    POOL_NEGOTIATOR,
    POOL_DEFRAG,
    POOL_KEEPER,
    POOL_STARTD,
    POOL_AGENT,
    POOL_DAEMON_COUNT,
};

extern const char *const pool_daemon_names[POOL_DAEMON_COUNT];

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

/* The daemon's pid, or 0. One that has been killed and is still dying is waited for. */
pid_t personal_pool_find(const struct personal_pool *pool, enum pool_daemon daemon);

/* Whether the daemon is dead, and did not stop in good order. */
bool personal_pool_lost(const struct personal_pool *pool, enum pool_daemon daemon);

/* Returns once the daemon is ready. If it fails instead, it has said why on stderr. */
bool personal_pool_start(const struct personal_pool *pool, enum pool_daemon daemon,
                         struct error *err);

/* Stops those that run of the `chosen`, a bit for each, and waits until they are gone. */
bool personal_pool_stop(const struct personal_pool *pool, unsigned chosen, struct error *err);
