/* moment.h: a point in time, as a user writes it.
 *
 * That is a span from now ("90m", "1d12h"), the nearest time that the clock shows "08:00", or a
 * date of ISO 8601, perhaps with a time, which is local unless it has a zone. Seconds are optional.
 */
#pragma once

#include "common/error.h"
#include "common/instant.h"

/* Spans and times of day lie ahead, and a date must. */
bool moment_parse_deadline(const char *text, int64_t *at_ms, struct error *err);

/* Spans and times of day lie behind. */
bool moment_parse_past(const char *text, int64_t *at_s, struct error *err);
