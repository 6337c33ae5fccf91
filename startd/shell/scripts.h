/* scripts.h: the processes of the cron jobs, as their core orders them.
 *
 * Each has a process group of its own, which is killed when the first process ends. Nothing here
 * waits for a script, not even for its exec(), since its file may be on a disk that hangs. */
#pragma once

#include "common/daemon/daemon.h"
#include "startd/core/cron.h"

struct scripts;

/* `on_news` ends every step of the cron core, and is only called from the event loop. */
struct scripts *scripts_create(const struct daemon *daemon, void (*on_news)(void *arg), void *arg);

/* Kills all that still run. */
void scripts_destroy(struct scripts *scripts);

/* Takes orders from `cron` from now on, and kills what an earlier core started. */
void scripts_serve(struct scripts *scripts, struct cron *cron);
