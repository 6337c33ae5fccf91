/* defaults.h: the values that exist before any file is read. */
#pragma once

/* The unexpanded default of a knob, or of a macro that HTCondor's files take for granted; NULL
 * if there is none. */
const char *default_text(const char *name);
