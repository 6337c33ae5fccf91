/* harvester.h: the shell of the harvest: its timer, its link, and a process for each walk.
 *
 * The startd itself never touches the data disks, and takes in a little of a walk at a time. */
#pragma once

#include "common/daemon/daemon.h"
#include "common/net/link.h"

struct harvester;

struct harvester *harvester_create(const struct daemon *daemon);

/* Kills the walks that are under way. */
void harvester_destroy(struct harvester *harvester);

/* The same, and begins afresh with the daemon's settings and a link that is not yet up. */
void harvester_restart(struct harvester *harvester, struct link *negotiator,
                       const struct wire *wire);

/* As in harvest.h. */
void harvester_connected(struct harvester *harvester);
void harvester_disconnected(struct harvester *harvester);
void harvester_receive(struct harvester *harvester, const struct message *message);
