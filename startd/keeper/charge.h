/* charge.h: a job in its shepherd's care, from making its scratch directory and cgroup to
 * removing them.
 *
 * The shepherd runs the errand before the job, the job, and the errand after it (errand.h). It
 * kills what each leaves behind, and spools the result. */
#pragma once

#include <signal.h>

#include "common/daemon/daemon.h"
#include "startd/keeper/protocol.h"

/* Signals that a shepherd obeys. A job that gets one counts as evicted, however it ends. */
enum {
    SHEPHERD_INTERRUPT = SIGTERM, /* which is also what a machine that shuts down sends */
    SHEPHERD_KILL = SIGUSR1,
};

/* With the value 1 it suspends the job, and with 0 continues it. Only instances of one real-time
 * signal arrive in the order in which they were sent. */
#define SHEPHERD_SUSPEND SIGRTMIN

struct charge_listener {
    void (*started)(const void *arg, struct claim_id id, int64_t at_ms);
    const void *arg;
};

/* `state` is what `spool_file` holds, and has a Run. The caller is a subreaper with no children,
 * and has blocked every signal. */
void charge_tend(const struct daemon *daemon, const Keeper__State *state, int spool_file,
                 struct charge_listener listener);
