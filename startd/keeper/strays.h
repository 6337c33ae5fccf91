/* strays.h: killing what is left of a job. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

/* Reaps a child that has ended, if any, as waitpid() would, and adds what it used to `total`. */
pid_t strays_reap(int *status, struct rusage *total);

/* For a subreaper: kills and reaps all its descendants, and returns when there are none. */
void strays_kill_descendants(struct rusage *total);

/* For a job whose shepherd is gone: kills the process group of each process that was started with
 * this _CONDOR_SCRATCH_DIR. Unlike a pid on file, that cannot have come to mean a stranger. */
void strays_kill_marked(const char *scratch_dir);
