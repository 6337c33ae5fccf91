/* command.h: the payload's command: placeholders filled in, then the site's hook and run template.
 */
#pragma once

#include "startd/pilot/order.h"

/* Both are the caller's, for g_strfreev(). */
struct payload_command {
    char **words;
    char **environment;
};

void payload_command_clear(struct payload_command *command);

/* On failure the command is still to be cleared. */
bool payload_command_make(const struct order *order, char *const *words,
                          struct payload_command *command, struct error *err);
