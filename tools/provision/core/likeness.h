/* likeness.h: the slots that a node of a resource will have, as far as can be told before one is
 * up.
 *
 * A startd's core makes them from the workers' configuration, so they follow its every rule. */
#pragma once

#include "common/config/settings.h"
#include "common/resources.h"

/* `worker` has the host, slots and startd sections of that configuration. `facts` are Arch and the
 * like. The disk is taken to be ample unless DISK is set. NULL on failure. */
GPtrArray *likeness_create(const struct resource_settings *resource, const struct settings *worker,
                           struct classad *facts, struct resource_kinds *kinds, struct error *err);
