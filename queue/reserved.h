/* reserved.h: the pool's own record of a job, which a restart, the accounts and the site's policies
 * believe, and which a submitter therefore cannot write. */
#pragma once

#include "classad/ad.h"

/* An ad that has each of those attributes. */
struct classad *reserved_create(struct classad_context *context);

/* Undoes whatever a submitter has said of them. */
void reserved_reset(const struct classad *reserved, struct classad *job);
