/* chores.h: what an agent does about its user's jobs, on a passing connection of its own.
 *
 * It releases those that were held because it was away, and drops what it has kept (kept.h) for
 * those that have left the queue. */
#pragma once

#include "common/daemon/daemon.h"

struct chores;

/* `host` is the jobs' SubmitHost, or NULL. The strings must outlive the result. */
struct chores *chores_create(struct daemon *daemon, const char *host, const char *kept_root);
void chores_destroy(struct chores *chores);
DEFINE_OWNED(chores, chores_destroy)

/* For an agent that the negotiator has just heard from again. */
void chores_note_return(struct chores *chores);
