/* service.h: the provisioner's shell, which runs a round of the core at every interval. */
#pragma once

#include "tools/pool/session.h"

/* Returns after SIGTERM or SIGINT, and leaves the workers for the next provisioner in `directory`.
 * It fails only at the start: later faults are noted on stderr, and tried again. */
bool service_run(struct session *session, const char *directory, struct error *err);
