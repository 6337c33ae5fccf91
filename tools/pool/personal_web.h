/* personal_web.h: the live view of a personal pool. */
#pragma once

#include "tools/pool/personal.h"

/* Unless the configuration names a port, adds a file to config.d that names a free one. */
bool personal_web_turn_on(const struct personal_pool *pool, struct error *err);

/* The caller frees it. NULL if the view is off, or the configuration cannot be read. */
char *personal_web_address(const struct personal_pool *pool);
