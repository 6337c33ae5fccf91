/* flock.h: one machine's shepherds, their jobs and their spool, all of which outlive a keeper. */
#pragma once

#include "tools/simulator/faults/memo.h"
#include "tools/simulator/faults/scene.h"

struct flock_listener {
    void (*report)(void *arg, const struct dossier *job);
    void *arg;
};

struct flock;

/* `changes` is told when a job starts or ends. */
struct flock *flock_create(struct scene *scene, int machine, struct flock_listener changes);

/* The witness hears of the jobs that still run as of ones that were cut short. */
void flock_destroy(struct flock *flock);

/* The next three do what their namesakes in startd/keeper/herd.h do. Jobs are never measured. */
void flock_list(const struct flock *flock, struct flock_listener listener);
void flock_obey(struct flock *flock, enum startd_action_kind order, const struct dossier *job);
int64_t flock_expire(struct flock *flock, int64_t unattended_ms);

/* The jobs die. The spool is not synced, so any of its latest changes may be undone. */
void flock_crash(struct flock *flock);
