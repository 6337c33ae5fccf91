/* host.h: a ClassAd context that may ask this machine for home directories and its time zone. */
#pragma once

#include "classad/context.h"

struct classad_context *host_context_create(uint32_t seed);
