/* condor_knobs.h: the names that HTCondor knows, whether or not croft acts on them. */
#pragma once

#include <stdbool.h>

/* condor_knobs.txt: a line for each that `condor_config_val -dump` of release 25.7.2 lists. */
extern const char condor_knob_names[];

/* That list has only the knobs with defaults. This tells most others by their daemon or subject. */
bool condor_knob_is_likely(const char *name);

/* Whether HTCondor has a subsystem of that name, such as SCHEDD. */
bool condor_has_subsystem(const char *name);
