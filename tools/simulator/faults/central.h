/* central.h: the negotiator's host: its core, and what negotiator/shell/ does around it.
 *
 * Commits take time, one after the other, and a step's letters wait for its writes. Messages travel
 * as they do on the wire, so that cores share nothing that changes. */
#pragma once

#include "common/security/role.h"
#include "tools/simulator/faults/scene.h"

struct central;

/* The negotiator is not running yet. */
struct central *central_create(struct scene *scene);
void central_destroy(struct central *central);

/* Does nothing if it is running. */
void central_start(struct central *central);

/* The commit that is under way may or may not be on disk. All else that was not is lost. */
void central_kill(struct central *central, enum parting parting);

/* The caller's end of a new connection; NULL if the negotiator cannot be reached. */
struct end *central_dial(struct central *central, struct cable *cable, const char *user,
                         enum role role);
