/* processes.h: finding, starting and stopping the daemons of one host. */
#pragma once

#include <sys/types.h>

#include "common/roster.h"

struct processes {
    const char *config_path; /* NULL for the one that a daemon finds by itself */
    const struct host_settings *host;
};

/* The daemon's pid, or 0. One that has been killed and is still dying is waited for. */
pid_t processes_find(struct processes processes, enum pool_daemon daemon);

/* Whether the daemon is dead, and did not stop in good order. */
bool processes_lost(struct processes processes, enum pool_daemon daemon);

/* Kills the daemon if its program has been replaced since it started. That harms no job. */
void processes_kill_outdated(struct processes processes, enum pool_daemon daemon);

/* Returns once the daemon is ready. If it fails instead, it has said why on stderr. */
bool processes_start(struct processes processes, enum pool_daemon daemon, struct error *err);

/* The same for one that gets SIGTERM when this process dies, and has no signal blocked. */
bool processes_start_dependent(struct processes processes, enum pool_daemon daemon,
                               struct error *err);

/* Stops those that run of the `chosen`, a bit for each, and waits until they are gone. */
bool processes_stop(struct processes processes, unsigned chosen, struct error *err);

/* In a system pool, starts this user's agent unless it runs. A failure is only a warning. */
void processes_provide_agent(struct processes processes);
