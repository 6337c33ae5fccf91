/* roster.h: what a host runs, by its DAEMON_LIST, and so where its negotiator is. */
#pragma once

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

/* A bit for each daemon. */
unsigned roster_of(const struct host_settings *host);

/* Warns of the names that mean nothing to croft. */
void roster_review(const struct host_settings *host, const struct remarks *remarks);

bool roster_negotiator_is_remote(const struct host_settings *host);

/* Whether this host is in a pool that has many users, each with an agent of their own. */
bool roster_pool_is_shared(const struct host_settings *host);
