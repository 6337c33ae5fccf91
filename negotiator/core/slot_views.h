/* slot_views.h: a slot as clients see it, with its hold or drain. */
#pragma once

#include "negotiator/core/farm.h"

/* For an advertised slot: its own ad, and unless `parent_only` those of its dynamic slots in the
 * order of their numbers. The caller owns them. */
GPtrArray *slot_views(const struct farm *farm, const struct slot *slot, bool parent_only,
                      int64_t now_ms);
