/* errand.h: the commands that a Run may carry to be run `before` its job and `after` it.
 *
 * An errand runs as the job's user, in its cgroup and its scratch directory, for as long as it
 * likes and whatever becomes of the startd and the keeper, up to the Run's `unattended_ms`. When
 * its first process ends, its others are killed. It has its own environment, and these:
 *
 *     _CONDOR_SCRATCH_DIR
 *     CROFT_PRIVATE_DIR    a directory apart from that. It holds the errand's files while the
 *                          errand runs, and what `before` leaves there is kept for `after`. It is
 *                          the user's own, so the job could change it.
 *     CROFT_JOB_OUTCOME    for `after`: exited, signalled or evicted
 *     CROFT_JOB_CODE       for `after`: the exit status or the signal; 0 if evicted
 *
 * The job counts as started once `before` has exited with 0. `after` runs when all the job's
 * processes are gone, unless it never started or was killed, by order or for its memory. The
 * job's result is reported once `after` has exited with 0. The last line of an errand that does so
 * may be the number of bytes that it has moved.
 *
 * Any other end fails the claim. The errand says how in the last line of its output and error,
 * within ERRAND_REPORT_BYTES:
 *
 *     <hold code> <subcode> <reason>
 *
 * The hold code 0 says that the job is not at fault and may run again, as it does if the errand
 * cannot be started. Without such a line the job is held as for a failed transfer.
 *
 * An order to interrupt sends SIGTERM to an errand that is running, and one to kill SIGKILL. The
 * job is then evicted, unless `after` still exits with 0. */
#pragma once

#include "startd/keeper/spawn.h"

enum {
    ERRAND_REPORT_BYTES = 4096
};

struct errand {
    const Keeper__Errand *order;
    const Keeper__Result *job; /* NULL for `before` */
    const char *scratch_dir;
    const char *private_dir;
    struct command command; /* errand_prepare() fills it in */
};

/* Writes its files. The errand is to be cleared either way, which removes them. */
bool errand_prepare(struct errand *errand, struct error *err);
void errand_clear(struct errand *errand);

/* These borrow `err`: for one that could not start, and one that has ended badly. */
Keeper__Result errand_refusal(const struct errand *errand, struct error *err);
Keeper__Result errand_failure(const struct errand *errand, int wait_status, struct error *err);

/* Of one that has succeeded. 0 unless it has said. */
int64_t errand_moved_bytes(const struct errand *errand);
