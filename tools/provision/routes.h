/* routes.h: how each resource's nodes reach the negotiator, and the relays that some need. */
#pragma once

#include "tools/relay/relay.h"

struct routes;

/* Starts the relays. `settings` must outlive the result. NULL on failure. */
struct routes *routes_create(const struct settings *settings, const char *directory,
                             struct notes notes, struct error *err);
void routes_destroy(struct routes *routes);

/* For `croft worker --pool`. */
const char *routes_address(const struct routes *routes, const struct resource_settings *resource);
