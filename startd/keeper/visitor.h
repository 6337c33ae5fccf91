/* visitor.h: a command that looks in on a running job, as its user and in its directory.
 *
 * It is outside the job's cgroup, so that it can see the job's last moments, and is killed with all
 * its descendants soon after the job's scratch directory has gone. Nobody hears how it ends. Beside
 * its own environment it has _CONDOR_SCRATCH_DIR, CROFT_JOB_OUTPUT and CROFT_JOB_ERROR. */
#pragma once

#include "common/daemon/daemon.h"
#include "startd/keeper/protocol.h"

/* `errand` has at least one argument. Its files are not made. */
void visitor_start(struct daemon *daemon, const Keeper__Run *run, const Keeper__Errand *errand);
