/* shepherd.h: the process that stays with one job, whatever becomes of the keeper.
 *
 * It makes the scratch directory, starts the job, waits, kills what the job left behind, spools
 * the result and removes the directory. Its own end is the news that the job is over. It
 * exits with an errno if it cannot write to the spool, and has then started nothing. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "startd/keeper/protocol.h"

/* Signals that a shepherd obeys. Its job then counts as evicted, however it ends. */
enum {
    SHEPHERD_INTERRUPT = SIGTERM, /* which is also what a machine that shuts down sends */
    SHEPHERD_KILL = SIGUSR1,
};

struct start_notice {
    struct claim_id id;
    int64_t at_ms;
};

struct shepherd_brief {
    const Keeper__Run *run;
    const char *scratch_dir;
    struct rlimit open_files; /* for the job */
    int spool_file;           /* locked */
    int notice_pipe;          /* gets a struct start_notice if the job starts */
};

/* Returns the pid of a new child, or -1 with errno. */
pid_t shepherd_start(const struct shepherd_brief *brief);

/* A result as of now. It borrows `reason`, which may be NULL. */
Keeper__Result shepherd_result(Keeper__Outcome outcome, const char *reason);
