/* shepherd.h: the process that stays with a job, whatever becomes of the keeper.
 *
 * It makes the scratch directory, starts the job, waits, kills what the job left behind, spools
 * the result and removes the directory. Then it waits for another job, since forking a shepherd
 * costs more than running a short one. It exits when its keeper hangs up or dies, so to the next
 * keeper its end is the news that the job is over. */
#pragma once

#include <signal.h>

#include "common/daemon/daemon.h"
#include "startd/keeper/protocol.h"

/* Signals that a shepherd obeys. Its job then counts as evicted, however it ends. */
enum {
    SHEPHERD_INTERRUPT = SIGTERM, /* which is also what a machine that shuts down sends */
    SHEPHERD_KILL = SIGUSR1,
};

/* With the value 1 it suspends the job, and with 0 continues it. Only instances of one real-time
 * signal arrive in the order in which they were sent. */
#define SHEPHERD_SUSPEND SIGRTMIN

/* Written to a pipe that all of a keeper's shepherds share. */
struct shepherd_notice {
    struct claim_id id;
    bool over; /* else it has started */
    int64_t at_ms;
};

/* Returns the pid of a new child, and in `line` the keeper's end of a socket to it; or -1 with
 * errno. */
pid_t shepherd_start(const struct daemon *daemon, int notice_pipe, int *line);

/* Hands an idle shepherd a locked spool file that holds a Run. The lock travels with it. */
void shepherd_assign(int line, int spool_file);

/* A result as of now. It borrows `reason`, which may be NULL. */
Keeper__Result shepherd_result(Keeper__Outcome outcome, const char *reason);
