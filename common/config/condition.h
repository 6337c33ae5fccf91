/* condition.h: what follows `if` and `elif`. */
#pragma once

#include "common/config/macros.h"

/* The release of HTCondor whose files croft reads, for `if version`. */
#define CLAIMED_CONDOR_VERSION "25.7.2"

bool condition_holds(struct macros *macros, const char *condition, struct origin origin,
                     bool *holds, struct error *err);
