/* key_lines.h: where the keys of a JSON text are, which Jansson does not remember. */
#pragma once

#include <glib.h>

/* For sound JSON. Maps each key of the outer object to its line, and each of an object in that as
 * "outer.inner". The table owns the names. */
void key_lines_note(GHashTable *lines, const char *text);
