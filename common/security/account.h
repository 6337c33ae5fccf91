/* account.h: the unprivileged user that a system pool's daemons run as.
 *
 * CONDOR_IDS names it. A pool without one is private, and runs as whoever started it. */
#pragma once

#include <sys/types.h>

#include "common/config/settings.h"

struct account {
    uid_t uid;
    gid_t gid;
};

/* Ours, if CONDOR_IDS is not set. */
bool account_find(const struct host_settings *host, struct account *account, struct error *err);

/* Gives up root for good. Does nothing in a process that is the account's already. */
bool account_become(const struct account *account, struct error *err);

/* Makes a directory for the daemons' files, unless it exists. Root's stays root's, and is sticky:
 * the account can keep files there, but cannot replace the keeper's. */
bool account_make_directory(const struct account *account, const char *path, struct error *err);

/* Makes it if need be. Returns a descriptor, or -1 if anybody but us has rights in it. */
int account_open_private_directory(const char *path, struct error *err);

/* The user's name, or the number if it has none. The caller frees it. */
char *account_name(uid_t uid);
