/* jedi.h: JEDI's nested keys, as the flat ones of queue/task/spec.h. */
#pragma once

#include "common/hook.h"

/* Rewrites jobParameters that come in pieces, mergeSpec and log. A fault's cause begins with the
 * key and a colon. */
bool jedi_flatten(json_t *keys, struct error *err);
