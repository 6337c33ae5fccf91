/* spawn.h: starting a job's first process, or saying exactly why it did not start. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "startd/keeper/protocol.h"

struct spawn_failure {
    Keeper__Outcome outcome; /* FAILED, or REFUSED if the machine is at fault */
    enum hold_code code;     /* if FAILED */
    int error_number;
    char *reason; /* the caller's */
};

/* The process leads a new session, has only its three standard descriptors and no signal blocked
 * or ignored, and is killed if the caller dies. The caller must have blocked every signal and
 * marked its other descriptors close-on-exec. -1 on failure. */
pid_t spawn_job(const Keeper__Run *run, const struct rlimit *open_files,
                struct spawn_failure *failure);
