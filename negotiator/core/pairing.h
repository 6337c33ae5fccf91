/* pairing.h: fat jobs go beside thin ones, so that no core is left without memory.
 *
 * A core is usable if its slot has the memory for it that the thinnest waiting job asks for each.
 * With jobs of 1 GB waiting, one of 6 GB strands five cores on a machine of 48 cores and 48 GB, and
 * none on one of 168 GB until 24 have started there. */
#pragma once

#include "negotiator/core/classes.h"

/* `thin_mib` is that memory for each core; 0 turns pairing off. */
bool pairing_strands(const struct slot *slot, const struct shape *shape, double thin_mib);

/* Whether the class would do better to wait: some slot has memory to spare for it, and lacks only
 * the one core that any job's end will free. */
bool pairing_has_haven(const struct farm *farm, struct classes *classes, struct job_class *class,
                       double thin_mib, int64_t now_ms);
