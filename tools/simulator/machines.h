/* machines.h: the hardware of a simulated farm. */
#pragma once

#include "startd/core/startd.h"

/* Reads a condor_status dump in any form, or typed lines such as "410 machines of 32 cores and
 * 64 GB, 25 to a rack". Returns at least one struct machine_description, in an array that owns
 * their names and facts; NULL on failure. The facts hold what describes a machine, such as Arch
 * and Rack, and nothing of its slots' state or policy. */
GArray *machines_read(struct classad_context *context, struct resource_kinds *kinds,
                      const char *path, struct error *err);
