/* clock_time.h: spans of time as batch systems and METAQ write them. */
#pragma once

#include "common/error.h"

/* Reads all of [[HH:]MM:]SS with no cap on a field, D-HH:MM:SS, or a whole number followed by d, hr
 * or min. */
bool clock_time_parse(const char *text, int64_t *ms, struct error *err);
