/* shepherd.h: the process that stays with a job, whatever becomes of the keeper.
 *
 * It sees its charge through (charge.h). Then it waits for another, since forking a shepherd costs
 * more than running a short job. It exits when it is idle and its keeper has hung up or died. */
#pragma once

#include "common/daemon/daemon.h"
#include "startd/keeper/protocol.h"

/* Written to the spool's pipe, which a later keeper reads too. */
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
