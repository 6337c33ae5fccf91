/* deadline.h: a time in the future, as an administrator writes it. */
#pragma once

#include "common/error.h"
#include "common/instant.h"

/* Reads a span from now ("90m", "1d12h"), the next time that the clock shows "08:00", or a date and
 * time of ISO 8601, which is local unless it has a zone. Seconds are optional. */
bool deadline_parse(const char *text, int64_t *at_ms, struct error *err);
