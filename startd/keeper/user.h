/* user.h: whom a job runs as in a system pool. The startd names the owner; the rest is ours. */
#pragma once

#include "common/daemon/daemon.h"
#include "startd/keeper/protocol.h"

struct user {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    size_t group_count;
};

/* Whether this is a system pool's keeper. Any other runs jobs as itself. */
bool user_is_chosen(const struct daemon *keeper);

/* Never root, a system account or the daemons' own, and never in root's group or the daemons'.
 * NULL if the job can run as nobody here. This may wait for a directory service. */
struct user *user_choose(const struct daemon *keeper, const Keeper__Run *run, struct error *err);
void user_destroy(struct user *user);
DEFINE_OWNED(user, user_destroy)

/* For good, and with system calls only. False with errno. */
bool user_become(const struct user *user);
