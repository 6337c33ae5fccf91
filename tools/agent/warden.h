/* warden.h: the part of the master that brings back users' agents, after a crash or a reboot.
 *
 * The kernel says whose an agent is. What it says itself (enrolment.h) is kept in
 * SPOOL/agents/<uid>, and is used only in a process that has become that user. */
#pragma once

#include "common/daemon/daemon.h"

struct warden;

/* NULL on failure. */
struct warden *warden_create(struct daemon *master, struct error *err);

/* The agents run on. */
void warden_destroy(struct warden *warden);
DEFINE_OWNED(warden, warden_destroy)
