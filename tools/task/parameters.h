/* parameters.h: a task's keys, refined by the site and checked, as the ad that the negotiator gets.
 */
#pragma once

#include "tools/task/description.h"

/* In JSON, an object of any other submit commands. */
#define COMMANDS_KEY "submit"

/* Sets the description's `parameters`, `spec` and `commands` from its `keys`. */
bool parameters_make(struct description *description, struct error *err);

/* That key, from a shell's quoting to that of a job's Arguments. The caller frees it; NULL on
 * failure. */
char *parameters_arguments(const struct description *description, const char *key,
                           struct error *err);
