/* levels.h: the tables of how near jobs ran to their data. */
#pragma once

#include <glib.h>

/* For an array of struct results *. Prints nothing unless some start had a level. */
void levels_print(const GPtrArray *variants);
