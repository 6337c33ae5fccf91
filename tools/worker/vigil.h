/* vigil.h: a worker's keeper and startd, from their start until the pool knows of their end. */
#pragma once

#include "tools/worker/camp.h"
#include "tools/worker/pulse.h"

/* Keeps the signals that end a vigil waiting until it looks for them. Call it before any thread is
 * started, or anything made that must be tidied away. */
void vigil_defer_signals(void);

/* Starts the daemons, and again if one crashes. Returns when the startd has left, when the pulse
 * has stopped if there is one, or after SIGTERM, SIGINT or SIGHUP; no job runs any more by then. */
bool vigil_keep(const struct camp *camp, struct pulse *pulse, struct error *err);
