/* pool_sizes.h: how large a live pool's slots are, and so which jobs could never start there. */
#pragma once

#include "tools/pool/session.h"

struct pool_sizes;

/* Of the slots that the pool has now. NULL on failure. */
struct pool_sizes *pool_sizes_survey(struct session *session, struct error *err);
void pool_sizes_destroy(struct pool_sizes *sizes);

/* Whether the job asks for more than each slot has. A pool without slots rules out nothing. */
bool pool_sizes_rule_out(const struct pool_sizes *sizes, const struct classad *job);
